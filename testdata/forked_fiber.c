// A child process switches to a fiber. After that its parent, which has none, makes a longjmp.
#include <setjmp.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "sample.h"

static ucontext_t origin;
static ucontext_t fiber;
static char fiber_stack[1 << 16];

KEEP void in_fiber(void) { swapcontext(&fiber, &origin); }

KEEP void in_child(void) {
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
  makecontext(&fiber, in_fiber, 0);
  swapcontext(&origin, &fiber);
  _exit(0);
}

KEEP void landed(void) { WORK(); }

KEEP void inner(void) {
  static jmp_buf back;
  if (fork() == 0) in_child();
  wait(NULL);
  if (_setjmp(back) == 0) _longjmp(back, 1);
  landed();
  WORK();
}

KEEP void outer(void) {
  inner();
  WORK();
}

int main(void) {
  outer();
  return 0;
}
