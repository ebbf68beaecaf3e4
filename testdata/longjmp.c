// longjmp out of several frames, and to each of several frames that called setjmp from one site.
#include <setjmp.h>

#include "sample.h"

static jmp_buf simple;
static jmp_buf levels[3];

KEEP void landed(void) { WORK(); }
KEEP void after(void) { WORK(); }

KEEP void jump(jmp_buf to) { longjmp(to, 1); }

KEEP void descend(jmp_buf to) {
  jump(to);
  WORK();
}

KEEP void recurse(int level, int target) {
  if (setjmp(levels[level]) != 0) {
    landed();
  } else if (level < 2) {
    recurse(level + 1, target);
  } else {
    jump(levels[target]);
  }
  after();
  WORK();
}

int main(void) {
  if (setjmp(simple) == 0) descend(simple);
  landed();
  recurse(0, 2);
  recurse(0, 1);
  recurse(0, 0);
  return 0;
}
