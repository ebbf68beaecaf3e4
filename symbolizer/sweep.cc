#include "symbolizer/sweep.h"

namespace pt2calls {

using namespace std::string_view_literals;

bool SweptInstruction::is_padding() const {
  std::string_view text = as_text(bytes);
  text.remove_prefix(std::min(text.find_first_not_of("\x66\x2e"), text.size()));
  // The last four are the forms of `lea 0(%esi),%esi` that 32-bit assemblers use.
  return text == "\x90" || text == "\xcc" || text == "\0"sv || text.starts_with("\x0f\x1f") ||
         text == "\x8d\x76\0"sv || text == "\x8d\x74\x26\0"sv || text == "\x8d\xb6\0\0\0\0"sv ||
         text == "\x8d\xb4\x26\0\0\0\0"sv;
}

bool SweptInstruction::can_fall_through() const {
  constexpr std::string_view kHalt = "\xf4";
  constexpr std::string_view kUndefined = "\x0f\x0b";
  // This is ud1, as clang writes it for a check that has failed.
  constexpr std::string_view kTrapWithReason = "\x67\x0f\xb9";
  return flow != Flow::kJump && flow != Flow::kIndirectJump && flow != Flow::kReturn &&
         !is(kHalt) && !is(kUndefined) && !as_text(bytes).starts_with(kTrapWithReason);
}

std::vector<SweptInstruction> sweep(const ElfFile& file, LinkAddress start, LinkAddress end) {
  InstructionDecoder& decoder = InstructionDecoder::of_this_thread(file.width());
  std::vector<SweptInstruction> instructions;
  for (Bytes code = file.bytes_between(start, end); !code.empty();) {
    // Zero fill of odd length would otherwise swallow the first byte of the next function.
    const Instruction instruction =
        code[0] == 0 && (code.size() == 1 || code[1] == 0 || instructions.empty() ||
                         instructions.back().is("\0"sv))
            ? Instruction{1}
            : decoder.decode(code).value_or(Instruction{1});
    instructions.push_back({instruction, start, code.first(instruction.size)});
    start = start + instruction.size;
    code = code.subspan(instruction.size);
  }
  return instructions;
}

}  // namespace pt2calls
