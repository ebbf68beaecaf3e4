#include "symbolizer/roles.h"

#include "base/byte_reader.h"
#include "symbolizer/sweep.h"

namespace pt2calls {
namespace {

// Functions that switch stacks are short assembly; this spares the sweep of all others.
constexpr uint64_t kLargestSwitcher = 640;

constexpr unsigned kStackPointer = 4;
constexpr unsigned kFramePointer = 5;

// A 64-bit `mov` or `lea` with a ModRM byte, between `reg` and a register or memory at `base`.
struct Move {
  bool is_load = false;
  bool is_lea = false;
  unsigned reg = 0;
  unsigned base = 0;
  bool is_memory = false;

  [[nodiscard]] bool base_is_on_stack() const {
    return base == kStackPointer || base == kFramePointer;
  }
};

std::optional<Move> as_move(Bytes bytes) {
  if (bytes.size() < 3 || (bytes[0] & 0xf8) != 0x48) return std::nullopt;
  if (bytes[1] != 0x89 && bytes[1] != 0x8b && bytes[1] != 0x8d) return std::nullopt;
  return Move{.is_load = bytes[1] != 0x89,
              .is_lea = bytes[1] == 0x8d,
              .reg = (bytes[2] >> 3 & 7U) | (bytes[0] & 4U) << 1,
              .base = (bytes[2] & 7U) | (bytes[0] & 1U) << 3,
              .is_memory = bytes[2] < 0xc0};
}

// Callee-saved registers are how ordinary functions put their own stack pointer back.
bool is_scratch(unsigned reg) { return reg < 3 || (reg > 5 && reg < 12); }

struct StackUse {
  bool has_frame_pointer = false;
  bool loads_stack_pointer = false;
  bool keeps_stack_pointer = false;
  bool reads_return_address = false;

  void note(const SweptInstruction& instruction, bool stack_has_moved) {
    if (instruction.is("\x5c")) loads_stack_pointer = true;  // pop %rsp
    const std::optional<Move> move = as_move(instruction.bytes);
    if (!move) return;
    if (!move->is_memory) {
      const unsigned from = move->is_load ? move->base : move->reg;
      const unsigned to = move->is_load ? move->reg : move->base;
      if (from == kStackPointer)
        (to == kFramePointer ? has_frame_pointer : keeps_stack_pointer) = true;
      if (to == kStackPointer && is_scratch(from)) loads_stack_pointer = true;
    } else if (move->reg == kStackPointer) {
      if (!move->base_is_on_stack())
        (move->is_load ? loads_stack_pointer : keeps_stack_pointer) = true;
    } else if (move->is_load && move->base == kStackPointer && !stack_has_moved) {
      const std::string_view place = as_text(instruction.bytes).substr(3);
      if (move->is_lea && place == "\x24\x08") keeps_stack_pointer = true;
      if (!move->is_lea && place == "\x24") reads_return_address = true;
    }
  }
};

bool moves_stack_down(const SweptInstruction& instruction) {
  const std::string_view text = as_text(instruction.bytes);
  const bool pushes = instruction.size <= 2 && (instruction.bytes.back() & 0xf8) == 0x50 &&
                      (instruction.size == 1 || text[0] == 0x41);
  return pushes || text.starts_with("\x48\x83\xec") || text.starts_with("\x48\x81\xec");
}

bool is_thunk(const ElfFile& file, LinkAddress start) {
  constexpr size_t kCallSize = 5;
  if (as_text(file.bytes_from(start)).starts_with("\xf3\x0f\x1e\xfa"))
    start = start + 4;  // endbr64
  return as_text(file.bytes_from(start)).starts_with('\xe8') &&
         is_speculation_trap(file, start + kCallSize);
}

// The call of rt_sigreturn, as glibc and musl write it.
bool is_signal_return(Bytes code) {
  using namespace std::string_view_literals;
  return as_text(code).starts_with("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv) ||
         as_text(code).starts_with("\xb8\x0f\0\0\0\x0f\x05"sv);
}

}  // namespace

Role role_of(const ElfFile& file, LinkAddress start, LinkAddress end) {
  if (is_thunk(file, start)) return Role::kThunk;
  if (is_signal_return(file.bytes_from(start))) return Role::kSignalReturn;
  if (end - start > kLargestSwitcher || file.width() != CodeWidth::k64Bit) return Role::kOrdinary;
  StackUse use;
  bool stack_has_moved = false;
  for (const SweptInstruction& instruction : sweep(file, start, end)) {
    use.note(instruction, stack_has_moved);
    if (use.has_frame_pointer) return Role::kOrdinary;
    stack_has_moved |= moves_stack_down(instruction);
  }
  if (use.loads_stack_pointer) {
    return use.keeps_stack_pointer ? Role::kSwapsStack : Role::kLoadsStack;
  }
  return use.keeps_stack_pointer && use.reads_return_address ? Role::kSavesContext
                                                             : Role::kOrdinary;
}

bool is_speculation_trap(const ElfFile& file, LinkAddress address) {
  Bytes code = file.bytes_from(address);
  // The stubs of lld's retpoline PLT jump to one loop that they share.
  if (code.size() >= 5 && code[0] == 0xe9)
    code = file.bytes_from(address + 5 + read_at<int32_t>(code, 1));
  // pause; lfence; and a short or a long jump back.
  return as_text(code).starts_with("\xf3\x90\x0f\xae\xe8\xeb\xf9") ||
         as_text(code).starts_with("\xf3\x90\x0f\xae\xe8\xe9\xf6\xff\xff\xff");
}

bool starts_new_stack(Bytes code) {
  // The child clears the frame pointer within a few instructions, to end backtraces there.
  constexpr size_t kReach = 20;
  return as_text(code).substr(0, kReach).find("\x31\xed") != std::string_view::npos;
}

}  // namespace pt2calls
