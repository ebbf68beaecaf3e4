// Ends as its argument says, while another thread is busy: by a bad load, by a call of a null
// pointer, by abort, by a bad load whose handler raises the signal again, or well.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "sample.h"

static volatile int has_started;
static int* volatile nowhere;
static void (*volatile no_function)(void);

static inline __attribute__((always_inline)) int load(const volatile int* place) {
  return *place;  // The load.
}

KEEP void* keep_busy(void* unused) {
  while (has_started < 2) has_started = 1;
  return unused;
}

KEEP void step(void) { WORK(); }

KEEP int fail(char how) {
  step();
  if (how == 'l') return load(nowhere) + 1;  // The call of load.
  if (how == 'n') no_function();             // The call of nothing.
  if (how == 'a') abort();
  return 0;
}

static void raise_again(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

int main(int argc, char** argv) {
  if (argc > 2) signal(SIGSEGV, raise_again);
  pthread_t thread;
  pthread_create(&thread, NULL, keep_busy, NULL);
  while (!has_started) step();
  return fail(argv[argc - 1][0]) != 0;  // The call of fail.
}
