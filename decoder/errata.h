#pragma once

#include <intel-pt.h>

#include "sideband/trace_config.h"

namespace pt2calls {

// The errata that libipt knows for this CPU. It knows none for a newer one, which is no error:
// the packet scanner copes on every CPU with those that cannot be mistaken for a sound trace.
inline pt_errata errata_of(const std::optional<CpuModel>& model) {
  pt_errata errata{};
  if (model) {
    const pt_cpu cpu{pcv_intel, model->family, model->model, model->stepping};
    pt_cpu_errata(&errata, &cpu);
  }
  return errata;
}

}  // namespace pt2calls
