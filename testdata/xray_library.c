// Built three times for xray_calls.cc, with -DNAME=in_inner, in_outer and in_late. The outer one
// calls the inner, whose constructor therefore runs first though it is loaded second.
#include "sample.h"

#ifndef NAME
#define NAME in_inner
#endif

KEEP void NAME(void) {
#ifdef CALLS
  void CALLS(void);
  CALLS();
#endif
  WORK();
}
