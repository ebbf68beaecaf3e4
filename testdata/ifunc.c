// Calls a function of its own that is chosen at load time, and some of libc's in each way.
#include <stdlib.h>
#include <string.h>

#include "sample.h"

KEEP static int twice_by_adding(int value) { return value + value; }
static int (*choose_twice(void))(int) { return twice_by_adding; }
int twice(int value) __attribute__((ifunc("choose_twice")));

// A function whose address is taken as well is called through .plt.got.
int (*volatile taken)(const char*);

int main(int argc, char** argv) {
  taken = atoi;
  const size_t length = strlen(argv[0]);
  const int number = (atoi)(argv[0]);
  return twice(argc) + number != 2 || length == 0;
}
