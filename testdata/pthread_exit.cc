// pthread_exit unwinds the thread, running its clean-ups, and ends with a longjmp inside libc.
#include <pthread.h>

#include "sample.h"

extern "C" {

KEEP void cleaned_up() noexcept { WORK(); }

struct Guard {
  __attribute__((always_inline)) ~Guard() { cleaned_up(); }
};

KEEP void leave() { pthread_exit(nullptr); }

KEEP void* worker(void* /*unused*/) {
  const Guard guard;
  leave();
  return nullptr;
}
}

int main() {
  pthread_t thread{};
  pthread_create(&thread, nullptr, worker, nullptr);
  pthread_join(thread, nullptr);
  return 0;
}
