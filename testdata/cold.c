// GCC moves the unlikely branch into `check.cold`, which is still `check`.
#include "sample.h"

KEEP __attribute__((cold)) void complain(void) { WORK(); }
KEEP void carry_on(void) { WORK(); }

KEEP void check(int value) {
  carry_on();
  if (value < 0) {
    complain();
    complain();
  }
  carry_on();
  WORK();
}

int main(int argc, char** argv) {
  (void)argv;
  check(argc);
  check(-argc);
  return 0;
}
