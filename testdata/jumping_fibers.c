// A fiber that is made with swapcontext and switched with setjmp and longjmp, and that forks.
#include <setjmp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "sample.h"

enum { kStackSize = 1 << 16 };

static jmp_buf home;
static jmp_buf away;

KEEP void step(void) { WORK(); }

KEEP void switch_to(jmp_buf from, jmp_buf to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
  WORK();
}

KEEP void body(void) {
  switch_to(away, home);
  if (fork() != 0) wait(NULL);
  switch_to(away, home);
  WORK();
}

KEEP void create(void) {
  static ucontext_t creator;
  static ucontext_t fiber;
  getcontext(&fiber);
  fiber.uc_stack.ss_sp =
      mmap(NULL, kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fiber.uc_stack.ss_size = kStackSize;
  makecontext(&fiber, body, 0);
  if (_setjmp(home) == 0) swapcontext(&creator, &fiber);
  WORK();
}

int main(void) {
  create();
  switch_to(home, away);
  step();
  return 0;
}
