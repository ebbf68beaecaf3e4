// Built with no unwind tables and stripped, it does not say where its 32 MB of functions begin.
int main(void) {
  __asm__ volatile("call first; call second; call second");
  return 0;
}

// Only the linker's filler shows that the code before each of the two has ended.
__asm__(
    ".text\n"
    ".macro function_after_16_megabytes name\n"
    "  .fill 8 << 20, 2, 0xc350\n"  // push %rax; ret
    "  push %rax\n"
    "  .fill 2, 1, 0xcc\n"
    "  .balign 16, 0xcc\n"
    "  \\name: test %eax, %eax\n"
    "  ret\n"
    ".endm\n"
    "function_after_16_megabytes first\n"
    "function_after_16_megabytes second\n");
