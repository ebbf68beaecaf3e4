#pragma once

#include <intel-pt.h>

#include <algorithm>
#include <array>

#include "sideband/trace_config.h"

namespace pt2calls {

// The errata that libipt knows for this CPU. It knows none for a newer CPU, and that is not an
// error: the packet scanner works around an erratum on every CPU if its packets cannot be mistaken
// for a valid trace.
inline pt_errata errata_of(const std::optional<CpuModel>& model) {
  pt_errata errata{};
  if (model) {
    const pt_cpu cpu{pcv_intel, model->family, model->model, model->stepping};
    pt_cpu_errata(&errata, &cpu);
  }
  return errata;
}

// Recordings from Skylake's core, which several later processors share, never have a late TIP.
inline bool sends_tips_promptly(const std::optional<CpuModel>& cpu) {
  constexpr std::array<uint8_t, 7> kModels{0x4e, 0x55, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6};
  return cpu && cpu->family == 6 && std::ranges::count(kModels, cpu->model) > 0;
}

}  // namespace pt2calls
