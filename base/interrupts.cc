#include "base/interrupts.h"

namespace pt2calls {
namespace {

volatile std::sig_atomic_t last_interrupt = 0;

}  // namespace

Interrupts::Interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { last_interrupt = signal; };
  for (size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &before_[i]);
    // An ignored SIGHUP stays ignored, because nohup relies on that.
    if (kSignals[i] != SIGHUP || before_[i].sa_handler != SIG_IGN)
      sigaction(kSignals[i], &action, nullptr);
  }
}

Interrupts::~Interrupts() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &before_[i], nullptr);
}

int Interrupts::received() { return last_interrupt; }

}  // namespace pt2calls
