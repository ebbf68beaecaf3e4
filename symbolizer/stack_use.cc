// An ordinary function sets its stack pointer only to values that it has worked out from that
// pointer. One that takes a value from anywhere else, and then returns or jumps, has switched
// stacks.
//
//   mov %rsp, %rbx       rbx is now the function's own
//   mov %rbx, %rsp       so this only ends an alloca
//   mov %rsp, (%rdi)     it keeps the stack for later
//   mov (%rsi), %rsp     this one is foreign
//   ret                  so this leaves for another stack

#include "symbolizer/stack_use.h"

#include <algorithm>
#include <optional>
#include <set>

namespace pt2calls {
namespace {

// setjmp and the like are short assembly, and their bytes are too common to look for in all code.
constexpr size_t kLargestHandWrittenFunction = 640;

bool is_stack_pointer(unsigned reg) { return reg == X86_REG_RSP || reg == X86_REG_ESP; }
bool is_stack_pointer(const cs_x86_op& operand) {
  return operand.type == X86_OP_REG && is_stack_pointer(operand.reg);
}
bool is_frame_pointer(unsigned reg) { return reg == X86_REG_RBP || reg == X86_REG_EBP; }

enum class Effect : uint8_t { kNone, kLoads, kRestores, kPopsHandler };

// Follows copies of the stack pointer through a function, in the order of its addresses.
class OwnValues {
 public:
  explicit OwnValues(const ElfFile& file) : word_(static_cast<int64_t>(file.pointer_size())) {}

  Effect take(const cs_insn& instruction) {
    const std::span<const cs_x86_op> operands = operands_of(instruction);
    const std::optional<Slot> loaded_from = std::exchange(loaded_from_, std::nullopt);
    switch (instruction.id) {
      case X86_INS_MOV:
        return move(operands[0], operands[1]);
      case X86_INS_LEA:
        return take_address(operands[0], operands[1].mem);
      case X86_INS_XCHG:
        return exchange(operands[0], operands[1]);
      case X86_INS_POP:
        return pop(operands[0], loaded_from);
      case X86_INS_PUSH:
        if (operands[0].type == X86_OP_REG && holds_own(operands[0].reg))
          pushed_.insert(operands[0].reg);
        has_moved_ = true;
        break;
      case X86_INS_SUB:
        has_moved_ |= is_stack_pointer(operands[0]);
        break;
      case X86_INS_CALL:
        calls_without_return_address |= has_popped_return_address_;
        registers_.erase(word_ == 4 ? X86_REG_EAX : X86_REG_RAX);
        break;
      default:
        break;
    }
    return Effect::kNone;
  }

  bool keeps_stack_pointer = false;
  bool unwinds = false;
  bool reads_return_address = false;
  bool calls_without_return_address = false;

 private:
  using Slot = std::pair<unsigned, int64_t>;

  static Slot slot_of(const x86_op_mem& place) { return {place.base, place.disp}; }

  [[nodiscard]] bool is_callee_saved(unsigned reg) const {
    if (word_ == 4) return reg != X86_REG_EAX && reg != X86_REG_ECX && reg != X86_REG_EDX;
    return reg == X86_REG_RBX || reg == X86_REG_RBP || (reg >= X86_REG_R12 && reg <= X86_REG_R15);
  }
  [[nodiscard]] bool holds_own(unsigned reg) const {
    return is_stack_pointer(reg) || registers_.contains(reg);
  }
  [[nodiscard]] bool is_own(const cs_x86_op& value) const {
    return (value.type == X86_OP_REG && holds_own(value.reg)) ||
           (value.type == X86_OP_MEM && slots_.contains(slot_of(value.mem)));
  }
  [[nodiscard]] bool is_top_of_stack(const x86_op_mem& place, int64_t offset) const {
    return !has_moved_ && is_stack_pointer(place.base) && place.disp == offset;
  }

  Effect set(unsigned reg, bool is_own_value) {
    if (is_stack_pointer(reg)) return is_own_value ? Effect::kRestores : Effect::kLoads;
    if (is_own_value) {
      registers_.insert(reg);
    } else if (!is_callee_saved(reg)) {
      // A callee-saved one may still hold the copy on another path through the function.
      registers_.erase(reg);
    }
    return Effect::kNone;
  }

  Effect move(const cs_x86_op& to, const cs_x86_op& from) {
    if (to.type == X86_OP_MEM) {
      const bool is_on_stack = holds_own(to.mem.base);
      if (is_on_stack && is_own(from)) slots_.insert(slot_of(to.mem));
      keeps_stack_pointer |= !is_on_stack && is_stack_pointer(from);
      return Effect::kNone;
    }
    keeps_stack_pointer |= is_stack_pointer(from) && !is_frame_pointer(to.reg);
    unwinds |= is_stack_pointer(to) && from.type == X86_OP_REG && outer_frames_.contains(from.reg);
    if (from.type != X86_OP_MEM) return set(to.reg, is_own(from));
    reads_return_address |= is_top_of_stack(from.mem, 0);
    if (is_stack_pointer(to)) loaded_from_ = slot_of(from.mem);
    return set(to.reg, is_own(from) || (holds_own(from.mem.base) && pushed_.contains(to.reg)));
  }

  // An unwinder adds a computed offset to the stack pointer, and so leaves the function's own
  // frame.
  Effect take_address(const cs_x86_op& to, const x86_op_mem& place) {
    if (is_stack_pointer(to) && is_stack_pointer(place.base)) {
      has_moved_ = true;
      return Effect::kNone;  // It stays on whichever stack it is on.
    }
    keeps_stack_pointer |= is_top_of_stack(place, word_);
    if (holds_own(place.base) && place.index != X86_REG_INVALID) outer_frames_.insert(to.reg);
    return set(to.reg, holds_own(place.base) && place.index == X86_REG_INVALID);
  }

  Effect exchange(const cs_x86_op& a, const cs_x86_op& b) {
    if (!is_stack_pointer(a) && !is_stack_pointer(b)) return Effect::kNone;
    const cs_x86_op& other = is_stack_pointer(a) ? b : a;
    const bool was_own = is_own(other);
    keeps_stack_pointer = true;
    if (other.type == X86_OP_REG) set(other.reg, true);
    return was_own ? Effect::kRestores : Effect::kLoads;
  }

  Effect pop(const cs_x86_op& to, std::optional<Slot> loaded_from) {
    // The stack pointer was just loaded from the head of a list of exception handlers, and this pop
    // unlinks the first handler.
    if (to.type == X86_OP_MEM && loaded_from == slot_of(to.mem)) return Effect::kPopsHandler;
    has_popped_return_address_ |= !std::exchange(has_moved_, true);
    return to.type == X86_OP_REG ? set(to.reg, pushed_.contains(to.reg)) : Effect::kNone;
  }

  int64_t word_;
  std::set<unsigned> registers_;
  std::set<unsigned> pushed_;        // Registers that held a copy when they were pushed.
  std::set<unsigned> outer_frames_;  // Registers that were set to some distance up the stack.
  std::set<Slot> slots_;
  // Where the previous instruction loaded the stack pointer from.
  std::optional<Slot> loaded_from_;
  bool has_moved_ = false;
  bool has_popped_return_address_ = false;
};

class ExitFinder {
 public:
  ExitFinder(std::span<const SweptInstruction> code, std::span<const Effect> effects)
      : code_(code),
        effects_(effects),
        exits_(code.size(), StackExit::kStays),
        seen_(code.size()) {}

  // Marks the ways out that can follow the instruction at `load` before the stack is put back.
  void follow(size_t load) {
    const bool raises = load + 1 < code_.size() && effects_[load + 1] == Effect::kPopsHandler;
    for (std::vector<size_t> open{load + 1}; !open.empty();) {
      const size_t at = open.back();
      open.pop_back();
      if (at >= code_.size() || effects_[at] == Effect::kRestores) continue;
      if (std::exchange(seen_[at], 1) != 0) continue;
      const SweptInstruction& instruction = code_[at];
      if (is_exit(at)) exits_[at] = raises ? StackExit::kRaises : StackExit::kSwitches;
      calls_on_other_stack |= instruction.flow == Flow::kIndirectCall;
      if (const std::optional<size_t> target = local_target(at)) open.push_back(*target);
      if (instruction.can_fall_through()) open.push_back(at + 1);
      // Hand-written code may end its unwind entry where it changes stacks, and then run on.
      runs_on |= !raises && at + 1 == code_.size() && instruction.flow == Flow::kNext;
    }
    runs_on |= load + 1 == code_.size();
  }

  [[nodiscard]] std::vector<std::pair<LinkAddress, StackExit>> exits() const {
    std::vector<std::pair<LinkAddress, StackExit>> all;
    for (size_t at = 0; at < code_.size(); ++at) {
      if (is_exit(at)) all.emplace_back(code_[at].address, exits_[at]);
    }
    return all;
  }
  [[nodiscard]] bool switches() const {
    return runs_on || std::ranges::count(exits_, StackExit::kSwitches) > 0;
  }

  bool calls_on_other_stack = false;
  bool runs_on = false;

 private:
  [[nodiscard]] bool is_direct_branch(size_t at) const {
    return code_[at].flow == Flow::kJump || code_[at].flow == Flow::kConditional;
  }
  [[nodiscard]] std::optional<size_t> local_target(size_t at) const {
    if (!is_direct_branch(at)) return std::nullopt;
    const LinkAddress target = code_[at].target();
    const auto found = std::ranges::lower_bound(code_, target, {}, &SweptInstruction::address);
    if (found == code_.end() || found->address != target) return std::nullopt;
    return found - code_.begin();
  }
  [[nodiscard]] bool is_exit(size_t at) const {
    return code_[at].flow == Flow::kReturn || code_[at].flow == Flow::kIndirectJump ||
           (is_direct_branch(at) && !local_target(at));
  }

  std::span<const SweptInstruction> code_;
  std::span<const Effect> effects_;
  std::vector<StackExit> exits_;
  std::vector<uint8_t> seen_;
};

// Whether the bytes could be a mov, lea or xchg that sets the stack pointer, but not an epilogue's.
bool may_set_stack_pointer(uint8_t rex, uint8_t opcode, uint8_t modrm) {
  const bool is_reg = (modrm >> 3 & 7) == 4 && (rex & 4) == 0;
  const bool is_rm = (modrm & 0xc7) == 0xc4 && (rex & 1) == 0;
  switch (opcode) {
    case 0x8b:
      return is_reg;
    case 0x8d:
      return is_reg && ((rex & 1) != 0 || (modrm & 7) != 5 || modrm < 0x40);
    case 0x89:
      return is_rm;
    case 0x87:
      return is_reg || is_rm;
    default:
      return opcode == 0x94 && (rex & 1) == 0;
  }
}

bool may_handle_return_address(Bytes code) {
  constexpr std::string_view kEndbr = "\xf3\x0f\x1e";
  const size_t first = as_text(code).starts_with(kEndbr) ? kEndbr.size() + 1 : 0;
  constexpr size_t kReachOfPop = 16;
  if (first < code.size() && (code[first] & 0xf8) == 0x58) return true;
  if (as_text(code).substr(0, kReachOfPop).find('\x8f') != std::string_view::npos) return true;
  for (size_t i = 0; i + 2 < code.size(); ++i) {
    const bool reads_top = code[i] == 0x8b && (code[i + 1] & 0xc7) == 4 && code[i + 2] == 0x24;
    const bool pops_stack_pointer =
        code[i] == 0x5c && (i == 0 || code[i - 1] != 0x41) && code[i + 1] != 0x24;
    if (reads_top || pops_stack_pointer) return true;
  }
  return code.size() > 1 && code[code.size() - 2] == 0x5c;
}

}  // namespace

bool may_use_stack_oddly(Bytes code, CodeWidth width) {
  const bool has_rex = width == CodeWidth::k64Bit;
  for (size_t i = has_rex ? 1 : 0; i + 1 < code.size(); ++i) {
    if (has_rex && (code[i - 1] & 0xf8) != 0x48) continue;
    if (may_set_stack_pointer(has_rex ? code[i - 1] : 0, code[i], code[i + 1])) return true;
  }
  return code.size() <= kLargestHandWrittenFunction && may_handle_return_address(code);
}

StackUse read_stack_use(const ElfFile& file, LinkAddress start, LinkAddress end,
                        Disassembler& disassembler) {
  const std::vector<SweptInstruction> code = sweep(file, start, end);
  OwnValues values(file);
  std::vector<Effect> effects;
  effects.reserve(code.size());
  for (const SweptInstruction& instruction : code) {
    const cs_insn* decoded = disassembler.read(instruction);
    effects.push_back(decoded == nullptr ? Effect::kNone : values.take(*decoded));
  }
  ExitFinder finder(code, effects);
  for (size_t at = 0; at < code.size(); ++at) {
    if (effects[at] == Effect::kLoads) finder.follow(at);
  }
  StackUse use;
  if (std::ranges::count(effects, Effect::kLoads) > 0) use.exits = finder.exits();
  if (finder.switches()) {
    use.role =
        values.keeps_stack_pointer && !values.unwinds ? Role::kSwapsStack : Role::kLoadsStack;
  } else if (finder.calls_on_other_stack) {
    use.role = Role::kMovesStack;
  } else if ((values.keeps_stack_pointer && values.reads_return_address) ||
             values.calls_without_return_address) {
    use.role = Role::kSavesContext;
  }
  return use;
}

}  // namespace pt2calls
