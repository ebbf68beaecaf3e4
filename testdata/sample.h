// Keeps the calls in the samples as they are written, at every level of optimisation.
#pragma once

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

// After a call, this keeps it from becoming a tail call. Alone, it keeps a function from vanishing.
#define WORK() __asm__ volatile("" ::: "memory")
