#pragma once

#include <array>
#include <optional>
#include <vector>

#include "decoder/location.h"
#include "symbolizer/instruction.h"

namespace pt2calls {

// A straight run of code within one function. Small, because cache misses rule the hot loop.
struct alignas(32) Block {
  // A kMarked block is empty, and leads to its first instruction as in the file, or as patched.
  enum class State : uint8_t { kUnread, kReady, kMarked, kNoCode, kBadCode };

  // Null until first followed. Indexed by whether the branch is taken; a call returns to [0].
  std::array<Block*, 2> next{};
  SiteId first = kNoSite;
  SiteId last = kNoSite;
  FunctionId function{};
  uint16_t insns = 0;
  Flow ending = Flow::kNext;  // Of the last instruction, once kReady.
  State state = State::kUnread;
};

// The blocks that one worker has met. They hold link addresses, so all processes share them.
class BlockCache {
 public:
  BlockCache(Symbolizer& symbolizer, Marks reported)
      : symbolizer_(symbolizer), reported_(reported) {}

  // Where branches between pieces of generated code are to lead.
  void enter(const AddressSpace& space) { space_ = &space; }

  // The result may be unread.
  Block* at(Address address, const AddressSpace& space) {
    Recent& recent = recent_[(address.value * 0x9e3779b97f4a7c15) >> (64 - kRecentBits)];
    if (recent.address != address || recent.space != &space) [[unlikely]] {
      recent = {address, &space, look_up(address, space)};
    }
    return recent.block;
  }
  Block* successor(Block& block, bool taken) {
    Block* next = block.next[taken ? 1 : 0];
    return next != nullptr ? next : link(block, taken);
  }

  void read(Block& block);
  [[nodiscard]] Location location_of(SiteId site) const;
  // How many of the block's instructions come before the one at `stop`, if that is among them.
  [[nodiscard]] std::optional<uint16_t> insns_before(const Block& block, Location stop) const;

 private:
  static constexpr unsigned kRecentBits = 13;
  struct Recent {
    Address address;
    const AddressSpace* space = nullptr;
    Block* block = nullptr;
  };

  Block* at(Location location);
  [[gnu::noinline]] Block* look_up(Address address, const AddressSpace& space) {
    return at(locate(address, space, symbolizer_));
  }
  Block* add_block(SiteId first);
  void read_code(Block& block) const;
  [[gnu::noinline]] Block* link(Block& block, bool taken);

  Symbolizer& symbolizer_;
  Marks reported_;
  const AddressSpace* space_ = nullptr;
  std::vector<std::vector<Block>> pages_;
  PerId<SiteId, Block*> by_site_;
  std::vector<Recent> recent_{size_t{1} << kRecentBits};
};

}  // namespace pt2calls
