#include "model/thread.h"

#include <algorithm>

namespace pt2calls {

std::string Thread::comm_at(PerfTime time) const {
  if (names.empty()) return {};
  const auto later = std::ranges::upper_bound(names, time, {}, &Name::since);
  return later == names.begin() ? later->comm : std::prev(later)->comm;
}

}  // namespace pt2calls
