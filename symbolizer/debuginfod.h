#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "model/code.h"

namespace pt2calls {

// Fetches files by build-id from the servers in DEBUGINFOD_URLS, into libdebuginfod's own cache.
class Debuginfod {
 public:
  enum class Kind : uint8_t { kExecutable, kDebugFile };

  // Whether the user has named any server. If not, nothing may touch the network.
  static bool is_wanted();

  // `announce` gets a line for the user when a download begins, and may be empty.
  explicit Debuginfod(std::function<void(const std::string&)> announce)
      : announce_(std::move(announce)) {}

  // The file's path, or nothing if no server has it. Throws Error on any other failure.
  std::optional<std::string> fetch(Kind kind, const std::string& build_id, const Module& module);

 private:
  std::function<void(const std::string&)> announce_;
  // Set after a timeout, because a slow server would otherwise delay every file of the recording.
  std::atomic<bool> has_given_up_ = false;
  std::atomic<int> last_failure_ = 0;  // The same error is not reported again for each file.
};

}  // namespace pt2calls
