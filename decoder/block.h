#pragma once

#include <array>
#include <atomic>

#include "model/units.h"

namespace pt2calls {

enum class BlockEnding : uint8_t {
  kConditional,  // next[0] follows if the branch is not taken, and next[1] if it is.
  kCall,         // The callee is next[1]. All calls return to next[0].
  kReturn,
  kIndirectCall,
  kIndirectJump,
  kLeave,   // A direct jump or a fall-through into another function, at next[0].
  kOnward,  // A direct jump or a fall-through within the function, to next[0].
  kFar,
  kJitCall,  // A call in generated code whose callee or return address lies in another region.
  kJitJump,  // Has no instructions, and leads to whatever code is at a fixed address.
  kReportInstruction,  // Has no instructions, and reports the one at next[0].
  kReportScope,        // Like kOnward, and reports that next[0] may lie in another inlined call.
  kPatchOrProbe,  // A patch site or a probe: next[0] is the file's code, and next[1] the patched
                  // code.
  kUnlinked,      // The placeholder that a link points to until it is first followed.
  kNoCode,
  kBadCode,
};

constexpr bool can_end_with_tip(BlockEnding ending) {
  return ending >= BlockEnding::kReturn && ending <= BlockEnding::kIndirectJump;
}

// A block's offset in its graph's memory, with its ending in the low four bits. A walk spends most
// of its time on cache misses and on mispredicting what kind of block is next. So an id is half the
// size of a pointer, and tells the kind while the block itself is still on its way from memory.
enum class BlockId : uint32_t {};

inline constexpr uint32_t kBlockEndingBits = 0xf;

constexpr BlockId block_id(size_t offset, BlockEnding ending) {
  return static_cast<BlockId>(offset | index_of(ending));
}
constexpr size_t offset_of(BlockId id) { return index_of(id) & ~kBlockEndingBits; }
constexpr BlockEnding ending_of(BlockId id) {
  return static_cast<BlockEnding>(index_of(id) & kBlockEndingBits);
}

inline constexpr BlockId kNoBlock = block_id(0, BlockEnding::kUnlinked);

using BlockLink = std::atomic<BlockId>;

// Instructions of one function that always run together. They may include direct jumps.
struct alignas(kBlockEndingBits + 1) Block {
  mutable std::array<BlockLink, 2> next{kNoBlock, kNoBlock};
  uint16_t insns = 0;
  BlockEnding ending = BlockEnding::kUnlinked;
  uint8_t direct_branches = 0;
  SiteId from = kNoSite;  // The last instruction, if the block can end in a transfer.
};

// A block that is neither kConditional nor kOnward is twice as large, and holds what its transfer
// will say.
struct TransferBlock : Block {
  SiteId return_site = kNoSite;
  SiteId to = kNoSite;
  FunctionId function{};  // Of `to`, or the block's own if only the trace can tell where it leads.
  FunctionId return_function{};
};

// The block that starts at an address.
struct BlockEntry {
  BlockId block = kNoBlock;
  SiteId site = kNoSite;
  FunctionId function{};
};

}  // namespace pt2calls
