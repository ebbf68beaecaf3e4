// Calls of many lengths, a trigger, and then a very deep stack. Build it with -fno-builtin.
//   browsed ROUNDS
#include <stdlib.h>
#include <sys/sdt.h>

#include "sample.h"

enum { kDeepest = 10000 };

static volatile int sum;

KEEP static void spin(int turns) {
  for (int i = 0; i < turns; ++i) WORK();
}

static inline __attribute__((always_inline)) void tally(int round) {
  sum = abs(round);
  spin(round % 40);
}

KEEP static void play_round(int round) {
  tally(round);
  if (round % 1000 == 999) spin(round / 2);
  WORK();
}

KEEP static void bottom(void) { spin(100); }

KEEP static void dive(int levels) {
  levels > 1 ? dive(levels - 1) : bottom();
  WORK();
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  for (int round = 0, rounds = atoi(argv[1]); round < rounds; ++round) play_round(round);
  DTRACE_PROBE(pt2calls, trigger);
  dive(kDeepest);
  return 0;
}
