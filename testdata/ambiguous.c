// Written to be ambiguous: after the longjmp no frame returns, so nothing tells which of the two
// it landed in. It is the outer one.
#include <setjmp.h>
#include <unistd.h>

#include "sample.h"

static jmp_buf levels[2];

KEEP void landed(void) { _exit(0); }

KEEP void recurse(int level) {
  if (setjmp(levels[level]) != 0) landed();
  if (level == 1) longjmp(levels[0], 1);
  if (level == 0) recurse(1);
  WORK();
}

int main(void) {
  recurse(0);
  return 0;
}
