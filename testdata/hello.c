// A call through the PLT into libc, and one that goes on into the vdso.
#include <stdio.h>
#include <time.h>

int main(int argc, char** argv) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  printf("hello, %s\n", argc > 1 ? argv[1] : "world");
  return 0;
}
