// Code whose counts are known: loops, a branch that is taken a third of the time, a switch, a call
// through a pointer, and a function that never runs. The argument is the number of rounds.
#include <stdio.h>
#include <stdlib.h>

#include "sample.h"

static volatile int sink;

KEEP void on_third(int number) { sink += number; }
KEEP void on_other(int number) { sink -= number; }

KEEP void never_runs(void) {
  sink = 0;  // Is not covered.
}

KEEP int classify(int number) {
  switch (number % 4) {
    case 0:
      return sink + 7;
    case 1:
      sink += 2;
      break;
    default:
      sink += 3;
  }
  return 0;
}

KEEP void tally(int rounds) {
  for (int round = 0; round < rounds; ++round) {
    void (*volatile handler)(int) = on_other;
    if (round % 3 == 0) {
      handler = on_third;  // A third of the rounds.
    }
    handler(round);
    for (int step = 0; step < 5; ++step) sink += classify(step);
  }
}

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 30;
  if (rounds < 0) never_runs();
  tally(rounds);
  tally(3);
  printf("%d\n", sink);
  return 0;
}
