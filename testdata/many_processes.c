// Forks 300 children, ten at a time.
#include <sys/wait.h>
#include <unistd.h>

#include "sample.h"

KEEP static void work(void) { WORK(); }

int main(void) {
  for (int i = 1; i <= 300; ++i) {
    if (fork() == 0) {
      work();
      _exit(0);
    }
    while (i % 10 == 0 && wait(NULL) > 0) WORK();
  }
  return 0;
}
