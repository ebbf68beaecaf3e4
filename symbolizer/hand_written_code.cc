#include "symbolizer/hand_written_code.h"

#include <algorithm>
#include <ranges>

#include "base/byte_reader.h"
#include "symbolizer/nameless_code.h"
#include "symbolizer/sweep.h"

namespace pt2calls {
namespace {

bool branches_to(const SweptInstruction& instruction, LinkAddress target) {
  return (instruction.flow == Flow::kJump || instruction.flow == Flow::kConditional) &&
         instruction.target() == target;
}

}  // namespace

// Scanning for the opcodes is enough, because a false match would also need the four bytes of the
// displacement to fit.
const std::set<LinkAddress>& HandWrittenCode::entries_between(LinkAddress start, LinkAddress end) {
  constexpr size_t kSize = 5;
  constexpr char kCall = '\xe8';
  constexpr char kJump = '\xe9';
  const auto [found, is_new] = entries_.try_emplace({start, end});
  if (!is_new) return found->second;
  const auto is_between = [&](LinkAddress address) { return start <= address && address < end; };
  for (const ElfSection& section : file_.sections()) {
    if (!section.is_code()) continue;
    const Bytes code = file_.bytes_between(section.start(), section.end());
    for (const char opcode : {kCall, kJump}) {
      for (size_t at = as_text(code).find(opcode); at < code.size() && code.size() - at >= kSize;
           at = as_text(code).find(opcode, at + 1)) {
        const LinkAddress from = section.start() + at;
        const LinkAddress target = from + (kSize + read_at<int32_t>(code, at + 1));
        if (is_between(target) && (opcode == kCall || !is_between(from)))
          found->second.insert(target);
      }
    }
  }
  return found->second;
}

LinkAddress HandWrittenCode::end_of_function(LinkAddress start, LinkAddress limit) {
  // The next symbol can be megabytes away in a stripped file.
  constexpr uint64_t kLongestFunction = 64 << 10;
  const LinkAddress end = std::min(limit, start + kLongestFunction);
  const std::vector<SweptInstruction> code = sweep(file_, start, end);
  std::set<LinkAddress> jumped_to;
  bool has_begun = false;
  bool has_jump_table = false;
  auto next = code.begin();
  for (const LinkAddress candidate : find_function_starts(file_, start, end)) {
    for (; next != code.end() && next->address < candidate; ++next) {
      has_begun |= !next->is_padding();
      has_jump_table |= next->flow == Flow::kIndirectJump;
      if (next->flow == Flow::kJump) jumped_to.insert(next->target());
    }
    const bool may_be_reached = has_jump_table || jumped_to.contains(candidate);
    if (has_begun && (!may_be_reached || entries_between(start, end).contains(candidate)))
      return candidate;
  }
  return end;
}

bool HandWrittenCode::is_label_within(LinkAddress start, LinkAddress label) {
  const std::vector<SweptInstruction> code = sweep(file_, start, label);
  const auto backwards = std::views::reverse(code);
  const auto last = std::ranges::find_if_not(backwards, &SweptInstruction::is_padding);
  // A call at the end of a function does not return.
  const bool is_reached =
      (last != backwards.end() && last->can_fall_through() && !last->is_call()) ||
      std::ranges::any_of(code, [&](const auto& one) { return branches_to(one, label); });
  // Neighbouring labels share one search of the file.
  constexpr uint64_t kWindow = 1 << 20;
  const LinkAddress window{label.value / kWindow * kWindow};
  return is_reached && !entries_between(window, window + kWindow).contains(label);
}

}  // namespace pt2calls
