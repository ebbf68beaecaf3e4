#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"
#include "model/units.h"

namespace pt2calls {

// Which file a path led to, laid out as in an MMAP2 record. A field that is unknown is zero.
struct Inode {
  uint32_t device_major = 0;
  uint32_t device_minor = 0;
  uint64_t number = 0;
  uint64_t generation = 0;  // Tells apart the files that have had one number.
};

// A file that the recording says was mapped.
struct Module {
  std::string path;
  std::string name;      // The path's base name.
  std::string build_id;  // In hex; empty if unknown.
  Inode inode;
};

// The kernel adds a mark to the path of a file that has been deleted.
inline std::string without_deleted_mark(const std::string& path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.ends_with(kMark) ? path.substr(0, path.size() - kMark.size()) : path;
}

// The simulator's name for anonymous memory that replaces a file's code with other code.
inline constexpr std::string_view kRewrittenTextPath = "//anon:rewritten";

inline bool is_loader(const Module& module) {
  return module.name.starts_with("ld-") || module.name.starts_with("ld.so");
}

// What a function does to the stack, where that is not the usual.
enum class Role : uint8_t {
  kOrdinary,
  kPltStub,
  kLazyBinding,   // The part of a PLT that fetches the resolver's address.
  kThunk,         // Only passes control on: a retpoline, a return thunk, the rest of a PLT.
  kSavesContext,  // setjmp, getcontext.
  kLoadsStack,    // longjmp, setcontext.
  kSwapsStack,    // swapcontext, jump_fcontext.
  kMovesStack,    // Calls through a pointer on another stack, as __morestack does.
  kRuntime,       // Has a RuntimePart.
  kTrampoline,    // A helper that patched code calls, or jumps to instead of returning.
  kSignalReturn,  // Where signal handlers return to.
  kMissing,       // Lies in a file that we do not have.
};

// Whether calls of a function with this role can be followed without any special stack rule.
constexpr bool is_plain(Role role) {
  return role == Role::kOrdinary || role == Role::kPltStub || role == Role::kTrampoline;
}

constexpr bool switches_stacks(Role role) {
  return role == Role::kSwapsStack || role == Role::kLoadsStack;
}

// A function that the stack rules know by its name.
enum class RuntimePart : uint8_t {
  kNone,
  kGoMcall,
  kGoMorestack,
  kGoNewstack,
  kGoPreempt,
  kGoRecovery,
  kGoExit,
  kGoMstart,
  kGoGogo,
  kOcamlRunstack,
  kOcamlPerform,
  kOcamlReperform,
  kOcamlResume,
  kOcamlApply3,
  kV8CallToRuntime,
  // The rest are kernel functions. calltree/kernel.cc has their rules.
  kSystemCallEntry,
  kInterruptStubs,
  kReturnThunk,
  kSchedule,
  kSwitchTo,
  kClearsBranchHistory,
};

// What a return or a jump does to the stack, in a function that loads a foreign stack pointer.
enum class StackExit : uint8_t {
  kUnknown,  // Sites in all other functions have this value too.
  kStays,
  kSwitches,
  kRaises,  // It goes to the innermost of a list of handlers, as OCaml's exceptions do.
};

struct SourceLine {
  std::string file;
  uint32_t line = 0;
  std::string_view build_folder;  // The base of a relative `file`. It points into the DWARF data.
};

// One of the functions that an instruction belongs to, and its source line in that function.
struct SourceFrame {
  FunctionId function{};
  std::optional<SourceLine> line;
};

// A range of code, with its cold parts and the padding after it; or all inlined copies of a
// function.
struct Function {
  std::string name;
  ModuleId module{};
  LinkAddress entry;
  Role role = Role::kOrdinary;
  // Without a symbol the name is made up, and a PLT stub may supply a better one.
  bool has_symbol = false;
  RuntimePart part = RuntimePart::kNone;
  bool is_traced = true;  // If this is false, its entry lies outside the address filter.
  // What ran may have been other code: a changed copy in memory, or another build of the file.
  bool is_doubtful = false;
  // It recurses without a traced branch, or may be only the cold part of another function.
  bool has_uncertain_calls = false;
  // An inlined function has no entry address, so only its declaration identifies it.
  bool is_inlined = false;
  uint32_t declaration_line = 0;
  std::string readable_name;  // The name for text output, if the language spells it differently.
  std::vector<std::string> aliases;  // All its other names.
  // The aliases that seem to be other functions, which the linker has folded into this one.
  std::vector<std::string> folded_names;

  [[nodiscard]] bool has_guessed_frames() const { return is_doubtful || has_uncertain_calls; }
  [[nodiscard]] const std::string& shown_name() const {
    return readable_name.empty() ? name : readable_name;
  }
};

// Whether calls of the function can be followed without any special stack rule. The code of an
// untraced function is not needed, so it may be missing.
inline bool has_plain_calls(const Function& function) {
  return (is_plain(function.role) && !function.has_guessed_frames()) ||
         (function.role == Role::kMissing && !function.is_traced);
}

// The address of an instruction.
struct Site {
  LinkAddress address;
  FunctionId function{};
  bool is_entry = false;
  bool is_program_entry = false;
  bool is_speculation_trap = false;  // What a retpoline's inner call would return to.
  StackExit exit = StackExit::kUnknown;
  bool is_traced = true;  // If this is false, it lies outside the address filter.

  // If this is true, even a jump within the function may change the stack.
  [[nodiscard]] bool leaves_frame() const { return exit >= StackExit::kSwitches; }
};

// A place in a function at which the compiler has put the body of another.
struct InlinedCall {
  FunctionId function{};
  InlinedCallId caller = kNotInlined;
  // This site has the body's lowest address and function, but the source line of the call.
  SiteId site = kNoSite;
  uint32_t depth = 1;
  uint32_t number = 0;  // Its index among the inlined calls of the same function.
};

// The code that a trace has reached so far.
struct CodeTables {
  Table<ModuleId, Module> modules;
  Table<FunctionId, Function> functions;
  Table<SiteId, Site> sites;
  Table<InlinedCallId, InlinedCall> inlined_calls;
  bool has_address_filter = false;  // Set only if its ranges are known.
};

// What a file's notes and debug information say of its code, for display.
class CodeNotes {
 public:
  virtual ~CodeNotes() = default;

  // Returns provider:name for the site of a probe record.
  virtual const std::string& probe_at(SiteId site) = 0;
  virtual std::optional<SourceLine> source_of(FunctionId function) = 0;
  virtual std::optional<SourceLine> source_at(SiteId site) = 0;
  // The innermost inlined call that the instruction belongs to.
  virtual InlinedCallId inlined_call_at(SiteId site) = 0;
  virtual std::vector<FunctionId> functions_inlined_in(FunctionId function) = 0;
  // Returns the inlined calls at `address` from the innermost outwards, and then `function` itself.
  virtual std::vector<SourceFrame> frames_at(FunctionId function, LinkAddress address) = 0;
};

// How a function of the standard libraries leaves its caller, going by its name.
enum class Departure : uint8_t {
  kUnknown,
  kThrows,  // It unwinds the stack, and stops at each landing pad on the way.
  kJumps,   // longjmp.
  kEnds,    // It ends the thread, the process or the program, unless it fails.
};

// The ways in which a file's code can leave a frame without a return.
struct Unwinding {
  bool by_exception = false;
  bool by_longjmp = false;
};

// The ways in which one function may lead to another. Each includes those before it.
enum class Ways : uint8_t {
  kDirect,
  kPointers,   // Indirect calls, and calls into libraries.
  kCallbacks,  // Calls back from libraries.
};

// Facts about code that are too expensive to work out for every site, and seldom needed.
class CodeFacts {
 public:
  virtual ~CodeFacts() = default;

  virtual bool is_landing_pad(SiteId site) = 0;
  // Where an exception lands that passes through the instruction at `site`.
  virtual std::optional<SiteId> landing_pad_for(SiteId site) = 0;
  // The call instruction that would return to `site`.
  virtual std::optional<SiteId> call_before(SiteId site) = 0;
  // Whether a child of the system call before `site` leaves its parent's stack for a new one.
  virtual bool starts_new_stack(SiteId site) = 0;
  // Whether the kernel may send a restartable sequence to `site` when it interrupts one.
  virtual bool is_rseq_abort(SiteId site) = 0;
  // An untraced function with the name of a PLT stub, for a call whose target the trace lacks.
  virtual FunctionId stand_in_for(FunctionId stub) = 0;
  // The untraced function, or the stand-in, that the direct call before `site` calls.
  virtual std::optional<FunctionId> untraced_callee_before(SiteId site) = 0;
  virtual Departure departure_of(FunctionId function) = 0;
  // The ways of the function's own file, and of all others that are not part of libc.
  virtual Unwinding unwinding_around(FunctionId function) = 0;
  // Whether direct calls lead from the function to one that switches to another fiber.
  virtual bool may_switch_stacks(FunctionId function) = 0;
  // How many frames are likely to lie between the two when `caller` leads to `callee`. There is no
  // answer if `caller` cannot reach `callee`.
  virtual std::optional<uint32_t> frames_between(FunctionId caller, FunctionId callee,
                                                 Ways ways) = 0;
};

}  // namespace pt2calls
