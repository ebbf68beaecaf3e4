// A thousand calls into the vdso.
#include <time.h>

#include "sample.h"

KEEP void afterwards(void) { WORK(); }

int main(void) {
  struct timespec now;
  for (int i = 0; i < 1000; ++i) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  afterwards();
  return 0;
}
