// The program of the released samples. It uses no library, so a pack of it holds only this code.
#include "../sample.h"

KEEP void leaf(void) { WORK(); }

KEEP void jumper(void) { leaf(); }

KEEP void count_down(int depth) {
  if (depth > 0) count_down(depth - 1);
  WORK();
}

// With an argument it makes one more call, for a diff to find.
KEEP int run(int argc) {
  count_down(1);
  if (argc > 1) leaf();
  jumper();
  return 0;
}

__asm__(
    ".globl _start\n"
    ".type _start, @function\n"
    "_start:\n"
    "  mov (%rsp), %edi\n"
    "  call run\n"
    "  xor %edi, %edi\n"
    "  mov $231, %eax\n"  // This is exit_group.
    "  syscall\n"
    ".size _start, . - _start\n");
