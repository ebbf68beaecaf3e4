#pragma once

#include "pipeline/trace.h"

namespace pt2calls {

// Lets the command line reach what lies behind the public class. Not installed.
struct ReaderAccess {
  static Trace& trace_of(const Reader& reader);
};

}  // namespace pt2calls
