// Two fibers and the main context all switch at one site, in switch_to.
#include <stddef.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "sample.h"

enum { kStackSize = 1 << 16 };

static ucontext_t home;
static ucontext_t fibers[2];

KEEP void step(void) { WORK(); }

KEEP void switch_to(ucontext_t* from, ucontext_t* to) {
  swapcontext(from, to);
  WORK();
}

KEEP void ping(void) {
  switch_to(&fibers[0], &fibers[1]);
  step();
  WORK();
}

KEEP void pong(void) {
  switch_to(&fibers[1], &home);
  step();
  WORK();
}

KEEP void create(ucontext_t* fiber, void (*function)(void)) {
  getcontext(fiber);
  fiber->uc_stack.ss_sp =
      mmap(NULL, kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fiber->uc_stack.ss_size = kStackSize;
  fiber->uc_link = &home;
  makecontext(fiber, function, 0);
  WORK();
}

int main(void) {
  create(&fibers[0], ping);
  create(&fibers[1], pong);
  switch_to(&home, &fibers[0]);
  switch_to(&home, &fibers[1]);
  switch_to(&home, &fibers[0]);
  return 0;
}
