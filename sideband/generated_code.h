#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "sideband/mapping.h"

namespace pt2calls {

// All code that one JIT ever loaded. Address spaces share it, because a copy for each reuse of an
// address would grow with the square of the loads.
class GeneratedCode {
 public:
  // The code as it stood after the first `loads`.
  struct View {
    std::shared_ptr<const GeneratedCode> code;
    uint32_t loads = 0;

    // Returns the newest load at `address` within the view. If there is none, it returns the first
    // later load there, so that an inexact time stamp cannot hide new code.
    [[nodiscard]] const Mapping* find(Address address) const;
  };

  // Loads must be added in time order. Returns whether the load replaces an earlier one.
  bool add(const Mapping& load);

 private:
  static constexpr unsigned kPageBits = 10;

  std::vector<Mapping> loads_;
  absl::flat_hash_map<uint64_t, std::vector<uint32_t>> loads_on_page_;
};

}  // namespace pt2calls
