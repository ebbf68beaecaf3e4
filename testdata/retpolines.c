// Indirect calls, indirect tail calls and returns, for building with retpolines and return thunks.
#include <signal.h>

#include "sample.h"

KEEP void leaf(void) { WORK(); }
void (*volatile target)(void) = leaf;

KEEP void calls_indirectly(void) {
  target();
  WORK();
}

KEEP void jumps_indirectly(void) { target(); }

KEEP void on_signal(int number) {
  (void)number;
  calls_indirectly();
  WORK();
}

int main(void) {
  calls_indirectly();
  jumps_indirectly();
  signal(SIGUSR1, on_signal);
  raise(SIGUSR1);
  return 0;
}
