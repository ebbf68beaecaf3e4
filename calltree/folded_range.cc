#include "calltree/folded_range.h"

#include "base/packed_values.h"

namespace pt2calls {
namespace {

struct MissingCode {
  ModuleId module{};
  uint64_t bytes = 0;
};

// Calls `visit` on each list of a residue, and on `missing_code`, which is its map of losses as a
// list.
template <typename AnyResidue, typename Visit>
void visit_lists(AnyResidue& residue, std::vector<MissingCode>& missing_code, const Visit& visit) {
  visit(residue.transfers);
  visit(residue.parts);
  visit(residue.spans);
  visit(residue.notes.bytes);
  visit(residue.notes.ends);
  visit(residue.first_enters);
  visit(residue.summary.longest_calls);
  visit(residue.summary.outlines.bytes);
  visit(residue.summary.outlines.ends);
  visit(missing_code);
}

}  // namespace

void Residue::clear() {
  std::vector<MissingCode> none;
  visit_lists(*this, none, [](auto& list) { list.clear(); });
  losses = {};
  has_summary = false;
}

size_t Residue::bytes() const {
  size_t total = sizeof(Residue);
  std::vector<MissingCode> none;
  visit_lists(*this, none, [&](const auto& list) { total += list.capacity() * sizeof list[0]; });
  return total;
}

std::string Residue::packed() const {
  std::vector<MissingCode> missing_code;
  missing_code.reserve(losses.missing_code.size());
  for (const auto& [module, count] : losses.missing_code) missing_code.push_back({module, count});
  std::string data;
  size_t size = sizeof(LossCounts) + sizeof has_summary;
  visit_lists(*this, missing_code,
              [&](const auto& list) { size += sizeof size + std::span(list).size_bytes(); });
  data.reserve(size);
  data += raw_bytes(static_cast<const LossCounts&>(losses));
  data += raw_bytes(has_summary);
  visit_lists(*this, missing_code, [&](const auto& list) {
    data += raw_bytes(list.size());
    pack_all(std::span(list.cbegin(), list.cend()), data);
  });
  return data;
}

void Residue::unpack(std::string_view data) {
  losses = {pt2calls::unpack<LossCounts>(data)};
  has_summary = pt2calls::unpack<bool>(data);
  std::vector<MissingCode> missing_code;
  visit_lists(*this, missing_code, [&](auto& list) {
    list.resize(pt2calls::unpack<size_t>(data));
    unpack_all(data, std::span(list));
  });
  for (const auto& [module, count] : missing_code) losses.missing_code[module] = count;
}

}  // namespace pt2calls
