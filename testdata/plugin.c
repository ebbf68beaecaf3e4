// A library for dlopen.c. It is built twice, with -DNAME=first and -DNAME=second.
#include "sample.h"

#ifndef NAME
#define NAME first
#endif

KEEP static void NAME(void) { WORK(); }

void run(void (*callback)(void)) {
  NAME();
  callback();
  WORK();
}
