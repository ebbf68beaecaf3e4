#include "symbolizer/nameless_code.h"

#include <set>

#include "base/byte_reader.h"
#include "symbolizer/sweep.h"

namespace pt2calls {
namespace {

// Cold parts lie far away, so jumps to and from them have 32-bit displacements. Looking for those
// bytes is much cheaper than decoding, and a chance match would need four exact bytes.
bool jumps_into(const ElfFile& file, const UnwindEntry& from, LinkAddress start, LinkAddress end) {
  const Bytes code = file.bytes_between(from.start, from.end);
  for (size_t i = 0; i + 5 <= code.size(); ++i) {
    const bool is_conditional = (code[i] & 0xf0) == 0x80 && i > 0 && code[i - 1] == 0x0f;
    if (code[i] != 0xe9 && !is_conditional) continue;
    const LinkAddress target = from.start + (i + 5 + read_at<int32_t>(code, i + 1));
    if (start <= target && target < end) return true;
  }
  return false;
}

// Addresses that something is known to call.
std::set<LinkAddress> called_addresses(const ElfFile& file,
                                       const std::vector<SweptInstruction>& code) {
  std::set<LinkAddress> called{file.entry()};
  for (const SweptInstruction& instruction : code) {
    if (instruction.flow == Flow::kCall) called.insert(instruction.target());
  }
  return called;
}

}  // namespace

std::optional<LinkAddress> hot_part_of(const ElfFile& file, const UnwindTable& table,
                                       LinkAddress start) {
  const UnwindEntry* part = table.entry_at(start);
  const UnwindEntry* hot = part == nullptr ? nullptr : table.entry_at(part->previous);
  if (hot == nullptr || hot == part) return std::nullopt;
  const auto is_entered = [&] { return jumps_into(file, *hot, part->start, part->end); };
  // A part that only a jump table enters is still known by its place: linkers put cold code first.
  // The lazy resolver also opens inside a frame, and must not pass.
  const bool is_cold = table.is_inside_frame(part->start)
                           ? part->start < hot->start || is_entered()
                           : jumps_into(file, *part, hot->start + 1, hot->end) && is_entered();
  return is_cold ? std::optional(hot->start) : std::nullopt;
}

std::vector<LinkAddress> find_function_starts(const ElfFile& file, LinkAddress start,
                                              LinkAddress end) {
  const std::vector<SweptInstruction> code = sweep(file, start, end);
  const std::set<LinkAddress> called = called_addresses(file, code);
  std::vector<LinkAddress> starts;
  // glibc ends the unwind entry of its clone wrappers just before their system call.
  bool is_inside = !code.empty() && code.front().flow == Flow::kFar && !code.front().is_padding();
  LinkAddress furthest_branch = start;
  for (const SweptInstruction& instruction : code) {
    const bool is_called = called.contains(instruction.address);
    if (!is_inside && !is_called && instruction.is_padding()) continue;
    if (!is_inside || is_called) {
      starts.push_back(instruction.address);
      furthest_branch = instruction.address;
    }
    // A long unconditional jump may be a tail call, and so does not show that the function goes on.
    const bool is_local = instruction.flow == Flow::kConditional ||
                          (instruction.flow == Flow::kJump && instruction.size == 2);
    if (is_local && instruction.target() < end) {
      furthest_branch = std::max(furthest_branch, instruction.target());
    }
    is_inside = instruction.can_fall_through() || instruction.end() <= furthest_branch;
  }
  return starts;
}

}  // namespace pt2calls
