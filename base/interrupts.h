#pragma once

#include <array>
#include <csignal>

namespace pt2calls {

// While one of these lives, Ctrl-C, SIGTERM and a hang-up only ask for an orderly end. They also
// interrupt any system call that waits.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  // The last such signal, or zero.
  [[nodiscard]] static int received();

 private:
  static constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP};
  std::array<struct sigaction, kSignals.size()> before_{};
};

}  // namespace pt2calls
