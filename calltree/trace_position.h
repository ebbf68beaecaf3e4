#pragma once

#include <cstddef>

#include "model/units.h"

namespace pt2calls {

// Names a residue transfer or a life event, the same way each time that the trace is read. A
// greater one need not be later.
using TracePosition = Position<struct InTrace>;

constexpr TracePosition position_in(RangeId range, uint32_t number) {
  return {uint64_t{index_of(range)} << 32 | number};
}

constexpr TracePosition position_of_life_event(size_t index) {
  return position_in(kNoRange, static_cast<uint32_t>(index));
}

}  // namespace pt2calls
