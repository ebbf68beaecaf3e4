#pragma once

#include <string>
#include <vector>

namespace pt2calls {

// Runs a command under QEMU, whose plugin writes the recording to `output`. Returns how the command
// ended, as in SteppedRun. Throws Error if there is no recording.
std::string run_under_qemu(const std::vector<std::string>& command, const std::string& encoding,
                           const std::string& output);

}  // namespace pt2calls
