// What graph and list are asked about: a slow call that ends in a tail call, recursion, a chain of
// tail calls that goes round, a call that only waits, and a first call that is slow.
#include <unistd.h>

#include "sample.h"

static volatile int sink;

KEEP void spin(int steps) {
  for (int step = 0; step < steps; ++step) sink = step;
}
KEEP void prepare(void) { WORK(); }

KEEP void handle(int request) {
  prepare();
  spin(request == 7 ? 600 : 10);
}

KEEP void warm_up(int round) {
  for (int step = 0; step < (round == 0 ? 1500 : 5); ++step) sink = step;
}

KEEP void nap(int round) {
  usleep(round == 2 ? 3000 : 0);
  WORK();
}

KEEP void descend(int depth) {
  if (depth > 0) descend(depth - 1);
  prepare();
  WORK();
}

KEEP void pong(int turns);
KEEP void ping(int turns) {
  if (turns > 0) pong(turns - 1);
}
KEEP void pong(int turns) {
  WORK();
  ping(turns);
}

int main(void) {
  for (int request = 0; request < 20; ++request) handle(request);
  for (volatile int round = 0; round < 5; round = round + 1) {
    warm_up(round);
    nap(round);
  }
  descend(30);
  ping(50);
  return 0;
}
