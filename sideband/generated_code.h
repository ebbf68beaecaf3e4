#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "sideband/mapping.h"

namespace pt2calls {

// All that one JIT ever loaded. Address spaces share it, because a copy for each reuse of an
// address would grow with the square of the loads.
class GeneratedCode {
 public:
  // The code as it stood after the first `loads`.
  struct View {
    std::shared_ptr<const GeneratedCode> code;
    uint32_t loads = 0;

    // Failing those, the next load there: a late time stamp must not hide new code.
    [[nodiscard]] const Mapping* find(Address address) const;
  };

  // In time order. Returns whether the load replaces an earlier one.
  bool add(const Mapping& load);

 private:
  static constexpr unsigned kPageBits = 10;

  std::vector<Mapping> loads_;
  absl::flat_hash_map<uint64_t, std::vector<uint32_t>> loads_on_page_;
};

}  // namespace pt2calls
