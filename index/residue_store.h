#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "base/spool.h"
#include "calltree/folded_range.h"

namespace pt2calls {

// Residues by their range, and the later facts that go with them. Several threads may use it at
// once, if they work on different ranges.
class ResidueStore {
 public:
  using Tickets = std::vector<std::optional<Spool::Ticket>>;

  explicit ResidueStore(size_t ranges) : tickets_(ranges + 1), spool_(kBytesInMemory) {}
  // For residues that lie in a file, at the places that the tickets give. No more can be put.
  ResidueStore(Tickets tickets, Descriptor file)
      : tickets_(std::move(tickets)), spool_(std::move(file)) {}

  [[nodiscard]] size_t ranges() const { return tickets_.size() - 1; }
  // The facts are kept as if they were the residue of one more range.
  [[nodiscard]] RangeId id_of_later_facts() const { return static_cast<RangeId>(ranges()); }
  [[nodiscard]] bool has(RangeId id) const { return tickets_[index_of(id)].has_value(); }
  // As Residue::packed() gives it. Nothing if the range's residue was never put.
  [[nodiscard]] std::optional<std::string> get(RangeId id) const {
    const std::optional<Spool::Ticket>& ticket = tickets_[index_of(id)];
    return ticket ? std::optional(spool_.get(*ticket)) : std::nullopt;
  }
  void put(RangeId id, std::string packed) {
    tickets_[index_of(id)] = spool_.put(std::move(packed));
  }

 private:
  static constexpr size_t kBytesInMemory = size_t{32} << 20;

  Tickets tickets_;
  mutable Spool spool_;
};

}  // namespace pt2calls
