// Does one ordinary thing a great many times.
//   multitudes calls|switches|threads COUNT
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define NOT_INLINED __attribute__((noinline))

enum { kStackBytes = 1 << 16 };

static volatile long counter;

NOT_INLINED void leaf(void) { ++counter; }

NOT_INLINED void branch(void) {
  leaf();
  ++counter;
}

static void make_calls(long count) {
  for (long i = 0; i < count; i += 2) branch();
}

// Two fibers wait at the same address, so only later returns tell which one was resumed.
static ucontext_t scheduler;
static ucontext_t fibers[2];

NOT_INLINED void yield(int fiber) {
  swapcontext(&fibers[fiber], &scheduler);
  ++counter;
}

NOT_INLINED void ping(void) {
  for (;;) yield(0);
}

NOT_INLINED void pong(void) {
  for (;;) yield(1);
}

static void switch_fibers(long count) {
  static char stacks[2][kStackBytes];
  for (int i = 0; i < 2; ++i) {
    getcontext(&fibers[i]);
    fibers[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = kStackBytes};
    makecontext(&fibers[i], i == 0 ? ping : pong, 0);
  }
  for (long i = 0; i < count / 2; ++i) swapcontext(&scheduler, &fibers[i % 2]);
}

// Anything that a reader keeps for each thread and each function multiplies with these.
void call_30000_functions(void);
__asm__(
    ".text\n"
    ".macro one_function\n"
    "  call function_\\@\n"
    "  .subsection 1\n"
    "  .type function_\\@, @function\n"
    "  function_\\@: ret\n"
    "  .size function_\\@, 1\n"
    "  .subsection 0\n"
    ".endm\n"
    ".type call_30000_functions, @function\n"
    "call_30000_functions:\n"
    ".rept 30000\n"
    "  one_function\n"
    ".endr\n"
    "  ret\n"
    ".size call_30000_functions, . - call_30000_functions\n");

static pthread_barrier_t all_alive;

static void* meet(void* unused) {
  branch();
  pthread_barrier_wait(&all_alive);
  branch();
  return unused;
}

static void run_threads(long count) {
  call_30000_functions();
  pthread_t* threads = calloc(count, sizeof *threads);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, kStackBytes);
  pthread_barrier_init(&all_alive, NULL, count);
  for (long i = 0; i < count; ++i) {
    if (pthread_create(&threads[i], &small, meet, NULL) != 0) exit(1);
  }
  for (long i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long count = atol(argv[2]);
  if (strcmp(argv[1], "calls") == 0) {
    make_calls(count);
  } else if (strcmp(argv[1], "switches") == 0) {
    switch_fibers(count);
  } else if (strcmp(argv[1], "threads") == 0) {
    run_threads(count);
  } else {
    return 2;
  }
  return 0;
}
