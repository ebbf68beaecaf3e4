#pragma once

#include <fmt/format.h>

#include "tests/support/scratch.h"

namespace pt2calls::test {

// The folder with all that the real perf and kernel have recorded. The machine boots once for all
// the tests.
inline const Scratch& recordings() {
  struct Recorded : Scratch {
    Recorded() {
      run(fmt::format(R"(
        for name in workloads/{{service,pausing,rare_stall,kernel_visits}} requests hello crashes; do
          gcc -O2 -g -pthread $TESTDATA/$name.c -o ${{name#*/}}
        done
        {0}/run $BUILD '{0}/record-modes && {0}/record-sessions')",
                      source_path("tests/vm")));
    }
  };
  static const Recorded kRecorded;
  return kRecorded;
}

}  // namespace pt2calls::test
