// The child returns from frames that the parent stays in for long, before and after the fork.
#include <sys/wait.h>
#include <unistd.h>

#include "sample.h"

KEEP void work(void) {
  for (int i = 0; i < 20000; ++i) WORK();
}

KEEP void inner(void) {
  work();
  const pid_t child = fork();
  if (child > 0) {
    waitpid(child, NULL, 0);
    work();
  }
  WORK();
}

KEEP void outer(void) {
  inner();
  WORK();
}

int main(void) {
  outer();
  _exit(0);
}
