#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace pt2calls {

// A running `perf record`. It ends when we do, however that happens.
class PerfProcess {
 public:
  PerfProcess(std::vector<std::string> command, std::string output);
  PerfProcess(const PerfProcess&) = delete;
  PerfProcess& operator=(const PerfProcess&) = delete;
  ~PerfProcess();

  // Whether it is recording, and has done all that it was asked to.
  bool is_ready();
  // Has it save its rings, after which it is ready again.
  void take_snapshot();
  // Has it finish the file and end.
  void stop();

  // True once it has ended. One that does nothing for long while we wait for it is killed.
  bool has_ended();
  // Once it has ended: what went wrong, with its own words. Empty if nothing did.
  [[nodiscard]] std::string failure() const;
  // Whether a thread exited while perf was starting. After that it cannot save a ring.
  [[nodiscard]] bool has_lost_a_thread() const;
  // Readable when is_ready() may have changed.
  [[nodiscard]] int answers() const { return answers_.fd(); }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] std::string last_messages() const;
  void ping();
  [[nodiscard]] bool is_stuck();

  std::string output_;
  pid_t pid_ = 0;
  Descriptor commands_;
  Descriptor unread_commands_;  // Holding this end too spares us SIGPIPE.
  Descriptor answers_;
  Descriptor messages_ = Descriptor::temporary();
  bool awaits_answer_ = false;
  bool has_answered_ = false;
  bool needs_second_answer_ = false;
  bool is_stopping_ = false;
  bool was_killed_ = false;
  uintmax_t least_size_ = UINTMAX_MAX;  // Of its file.
  std::optional<int> status_;
  std::string last_activity_;
  Clock::time_point active_at_;
};

}  // namespace pt2calls
