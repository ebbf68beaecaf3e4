#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <vector>

#include "base/paged_vector.h"
#include "calltree/trace_position.h"

namespace pt2calls {

// A sparse map from trace positions to values, stored in a PageCache. A hash table would touch a
// random page at each access. This is built like a page table, so that neighbours in the trace are
// neighbours in the pages too.
template <typename Value>
class PositionMap {
 public:
  explicit PositionMap(const std::shared_ptr<PageCache>& cache) : leaves_(cache), values_(cache) {}

  void set(TracePosition position, Value value) {
    const auto [block, is_new] = blocks_.try_emplace(block_of(position), leaves_.size());
    if (is_new) leaves_.grow_to(leaves_.size() + kLeavesInBlock);
    const size_t slot = block->second + leaf_in_block(position);
    const size_t leaf = leaves_[slot].value_or(static_cast<uint32_t>(values_.size() / kLeafSize));
    leaves_.set(slot, static_cast<uint32_t>(leaf));
    values_.grow_to((leaf + 1) * kLeafSize);
    values_.set((leaf * kLeafSize) + (position.value % kLeafSize), value);
  }

  [[nodiscard]] std::optional<Value> find(TracePosition position) const {
    const auto block = blocks_.find(block_of(position));
    if (block == blocks_.end()) return std::nullopt;
    const std::optional<uint32_t> leaf = leaves_[block->second + leaf_in_block(position)];
    if (!leaf) return std::nullopt;
    return values_[(*leaf * kLeafSize) + (position.value % kLeafSize)];
  }

  [[nodiscard]] size_t packed_size() const {
    return counted_size(blocks_) + counted_size(leaves_) + counted_size(values_);
  }
  void pack(std::string& bytes) const {
    std::vector<Block> blocks;
    for (const auto& [number, first_leaf] : blocks_) blocks.push_back({number, first_leaf});
    pack_counted(blocks, bytes);
    pack_counted(leaves_, bytes);
    pack_counted(values_, bytes);
  }
  void unpack(std::string_view& bytes) {
    unpack_counted<Block>(bytes, [this](Block block) { blocks_[block.number] = block.first_leaf; });
    leaves_.unpack(bytes);
    values_.unpack(bytes);
  }

 private:
  struct Block {
    uint64_t number = 0;
    size_t first_leaf = 0;
  };

  static constexpr size_t kLeafSize = 32;
  static constexpr size_t kLeavesInBlock = 128;

  static uint64_t block_of(TracePosition position) {
    return position.value / kLeafSize / kLeavesInBlock;
  }
  static size_t leaf_in_block(TracePosition position) {
    return position.value / kLeafSize % kLeavesInBlock;
  }

  // The index in `leaves_` at which each block begins.
  absl::flat_hash_map<uint64_t, size_t> blocks_;
  PagedVector<std::optional<uint32_t>> leaves_;
  PagedVector<std::optional<Value>> values_;
};

}  // namespace pt2calls
