#include "decoder/block_cache.h"

#include <algorithm>
#include <limits>

namespace pt2calls {
namespace {

constexpr size_t kBlocksPerPage = 4096;

std::optional<Instruction> instruction_at(Location location) {
  return InstructionDecoder::of_this_thread(location.image->width()).decode(location.code());
}

}  // namespace

Location BlockCache::location_of(SiteId site) const {
  return {&symbolizer_.image_of(site), symbolizer_.tables().sites[site].address};
}

Block* BlockCache::add_block(SiteId first) {
  if (pages_.empty() || pages_.back().size() == kBlocksPerPage) {
    pages_.emplace_back().reserve(kBlocksPerPage);
  }
  return &pages_.back().emplace_back(
      Block{.first = first, .function = symbolizer_.tables().sites[first].function});
}

Block* BlockCache::at(Location location) {
  const SiteId site = location.site();
  Block*& block = by_site_[site];
  if (block != nullptr) return block;
  block = add_block(site);
  if (location.code().empty()) block->state = Block::State::kNoCode;
  return block;
}

void BlockCache::read(Block& block) {
  const Location here = location_of(block.first);
  if (!here.is_marked(reported_)) {
    read_code(block);
    return;
  }
  block.state = Block::State::kMarked;
  block.next[0] = add_block(block.first);
  read_code(*block.next[0]);
  const Sled* sled = here.sled();
  if (sled == nullptr) return;
  Block& patched = *(block.next[1] = add_block(block.first));
  patched.next[0] = at({here.image, here.address + sled->first_patched_size()});
  patched.last = patched.first;
  patched.insns = 1;
  patched.state = Block::State::kReady;
}

void BlockCache::read_code(Block& block) const {
  Location here = location_of(block.first);
  Location last = here;
  const LinkAddress bound =
      std::min(here.image->piece_around(here.address).end, here.next_mark(reported_));
  while (block.ending == Flow::kNext && here.address < bound &&
         block.insns < std::numeric_limits<uint16_t>::max()) {
    const std::optional<Instruction> instruction = instruction_at(here);
    if (!instruction) break;
    last = here;
    here.address = here.address + instruction->size;
    block.ending = instruction->flow;
    ++block.insns;
  }
  block.last = last.site();
  block.state = block.insns > 0 ? Block::State::kReady : Block::State::kBadCode;
}

Block* BlockCache::link(Block& block, bool taken) {
  Location location = location_of(block.last);
  const Instruction last = instruction_at(location).value_or(Instruction{});
  const LinkAddress from = location.address;
  location.address = taken ? last.target_from(location.address) : location.address + last.size;
  // What lies there can change, so it is looked up each time.
  if (const auto beyond = location.image->address_beyond_jit_region(from, location.address))
    return at(*beyond, *space_);
  return block.next[taken ? 1 : 0] = at(location);
}

std::optional<uint16_t> BlockCache::insns_before(const Block& block, Location stop) const {
  Location here = location_of(block.first);
  if (here == stop) return 0;
  if (block.state != Block::State::kReady || here.image != stop.image ||
      stop.address < here.address || stop.address > location_of(block.last).address) {
    return std::nullopt;
  }
  uint16_t count = 0;
  for (; here.address < stop.address; ++count) {
    here.address = here.address + instruction_at(here).value_or(Instruction{1}).size;
  }
  return here == stop ? std::optional(count) : std::nullopt;
}

}  // namespace pt2calls
