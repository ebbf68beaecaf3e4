// Calls a tiny function of libc through the PLT, over and over. Build it with -fno-builtin.
//   plt_loop CALLS
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  volatile int sum = 0;
  for (int left = atoi(argv[1]); left > 0; --left) sum ^= abs(left);
  return 0;
}
