// A library for exceptions.cc.
#include "sample.h"

extern "C" KEEP void throw_from_library() { throw 7; }
