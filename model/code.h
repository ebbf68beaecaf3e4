#pragma once

#include <optional>
#include <string>

#include "model/table.h"
#include "model/units.h"

namespace pt2calls {

// A file that the recording says was mapped.
struct Module {
  std::string path;
  std::string name;      // The path's base name.
  std::string build_id;  // In hex; empty if unknown.
};

// What a function does to the stack, where that is not the usual.
enum class Role : uint8_t {
  kOrdinary,
  kPltStub,
  kLazyBinding,   // The part of a PLT that fetches the resolver's address.
  kThunk,         // Only passes control on: a retpoline, a return thunk, the rest of a PLT.
  kSavesContext,  // setjmp, getcontext.
  kLoadsStack,    // longjmp, setcontext.
  kSwapsStack,    // swapcontext, jump_fcontext.
  kTrampoline,    // A helper that patched code calls, or jumps to instead of returning.
  kSignalReturn,  // Where signal handlers return to.
  kMissing,       // Lies in a file that we do not have.
};

// Whether no stack rule has anything to say about calls of such a function.
constexpr bool is_plain(Role role) {
  return role == Role::kOrdinary || role == Role::kPltStub || role == Role::kTrampoline;
}

constexpr bool switches_stacks(Role role) {
  return role == Role::kSwapsStack || role == Role::kLoadsStack;
}

// A range of code, with its cold parts and the padding after it.
struct Function {
  std::string name;
  ModuleId module{};
  LinkAddress entry;
  Role role = Role::kOrdinary;
  bool has_symbol = false;  // Otherwise the name is made up, and a PLT stub may supply a better.
};

// The address of an instruction.
struct Site {
  LinkAddress address;
  FunctionId function{};
  bool is_entry = false;
  bool is_program_entry = false;
  bool is_speculation_trap = false;  // What a retpoline's inner call would return to.
};

// The code that a trace has reached so far.
struct CodeTables {
  Table<ModuleId, Module> modules;
  Table<FunctionId, Function> functions;
  Table<SiteId, Site> sites;
};

struct SourceLine {
  std::string file;
  uint32_t line = 0;
};

// What a file's notes and debug information say of its code, for display.
class CodeNotes {
 public:
  virtual ~CodeNotes() = default;

  // As provider:name, for the site of a probe record.
  virtual const std::string& probe_at(SiteId site) = 0;
  virtual std::optional<SourceLine> source_of(FunctionId function) = 0;
  virtual std::optional<SourceLine> source_at(SiteId site) = 0;
};

// Facts about code that are too dear to work out for every site, and seldom needed.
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
  // How many frames are likely to lie between the two when `caller` leads to `callee`. There is no
  // answer if it cannot.
  virtual std::optional<uint32_t> frames_between(FunctionId caller, FunctionId callee) = 0;
};

}  // namespace pt2calls
