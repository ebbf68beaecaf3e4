// Handlers that return, nest, run on another stack, restart a system call and leave by
// siglongjmp; then a fatal signal.
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "sample.h"

enum { kStackSize = 1 << 16 };

static sigjmp_buf recovery;
static int channel[2];
static int* volatile nowhere;

KEEP void in_handler(void) { WORK(); }

KEEP void on_inner(int number) {
  (void)number;
  in_handler();
  WORK();
}

KEEP void on_outer(int number) {
  (void)number;
  raise(SIGUSR2);
  in_handler();
  WORK();
}

KEEP void on_alarm(int number) {
  if (write(channel[1], &number, 1) != 1) _exit(1);
}

KEEP void on_fault(int number) { siglongjmp(recovery, number); }

KEEP void handle(int number, void (*handler)(int), int flags) {
  const struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
  sigaction(number, &action, NULL);
  WORK();
}

KEEP void wait_for_alarm(void) {
  const struct itimerval soon = {.it_value = {.tv_usec = 500000}};
  char byte = 0;
  setitimer(ITIMER_REAL, &soon, NULL);
  if (read(channel[0], &byte, 1) != 1) _exit(1);
}

KEEP void fault(void) { *nowhere = 1; }

int main(void) {
  const stack_t other = {
      .ss_sp = mmap(NULL, kStackSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
      .ss_size = kStackSize};
  if (sigaltstack(&other, NULL) != 0 || pipe(channel) != 0) return 1;
  handle(SIGUSR1, on_outer, 0);
  handle(SIGUSR2, on_inner, SA_ONSTACK);
  handle(SIGALRM, on_alarm, SA_RESTART);
  handle(SIGSEGV, on_fault, SA_ONSTACK);
  raise(SIGUSR1);
  wait_for_alarm();
  if (sigsetjmp(recovery, 1) == 0) fault();
  raise(SIGTERM);
  return 1;
}
