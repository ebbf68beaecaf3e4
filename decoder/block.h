#pragma once

#include <array>
#include <atomic>

#include "model/units.h"

namespace pt2calls {

// A block's offset in its graph's memory. It is half the size of a pointer, and cache misses on the
// next block are what a walk spends most of its time on.
enum class BlockId : uint32_t {};

// The id in a link that nobody has followed yet.
inline constexpr BlockId kNoBlock{0};

using BlockLink = std::atomic<BlockId>;

// Instructions of one function that always run together. They may include direct jumps.
struct alignas(16) Block {
  enum class Ending : uint8_t {
    kConditional,  // next[0] follows if the branch is not taken, and next[1] if it is.
    kCall,         // The callee is next[1]. All calls return to next[0].
    kReturn,
    kIndirectCall,
    kIndirectJump,
    kLeave,   // A direct jump or a fall-through into another function, at next[0].
    kOnward,  // Likewise within the function.
    kFar,
    kJitCall,  // A call in generated code whose callee or return address lies in another region.
    kJitJump,  // Has no instructions, and leads to whatever code is at a fixed address.
    kListed,   // Has no instructions, and reports the one at next[0].
    kMarked,   // A patch site or a probe: next[0] is the file's code, and next[1] the patched code.
    kUnlinked,
    kNoCode,
    kBadCode,
  };

  mutable std::array<BlockLink, 2> next{};
  uint16_t insns = 0;
  Ending ending = Ending::kUnlinked;
  uint8_t direct_branches = 0;
  SiteId from = kNoSite;  // The last instruction, if the block can end in a transfer.
};

// Any other block is twice as large, and holds what its transfer will say.
struct TransferBlock : Block {
  SiteId to = kNoSite;
  SiteId return_site = kNoSite;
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
