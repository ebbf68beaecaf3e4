// Every kind of jump that leaves a function, and those that only seem to. The jumps are in
// assembly so that no compiler can choose otherwise.
#include "sample.h"

KEEP void leaf(void) { WORK(); }

void direct(void);
void indirect(void (*target)(void));
void conditional(int taken);
void falls_through(void);
void loops_to_start(int rounds);
void jump_table(long index);
void calls_next_instruction(void);

#define FUNCTION(name, code)                                                                      \
  __asm__(".text; .globl " #name "; .type " #name ", @function\n" #name ": .cfi_startproc\n" code \
          "\n.cfi_endproc; .size " #name ", .-" #name)

FUNCTION(direct, "jmp leaf");
FUNCTION(indirect, "jmp *%rdi");
FUNCTION(conditional, "test %edi, %edi; jnz leaf; ret");
FUNCTION(falls_through, "xor %eax, %eax");
__asm__(".p2align 5");
FUNCTION(fallen_into, "ret");
FUNCTION(loops_to_start, "0: dec %edi; jnz 0b; ret");
FUNCTION(jump_table, "lea 1f(%rip), %rax; add %rdi, %rax; jmp *%rax; 1: nop; nop; ret");
FUNCTION(calls_next_instruction, "call 1f; 1: pop %rax; ret");

int main(void) {
  direct();
  indirect(direct);
  conditional(0);
  conditional(1);
  falls_through();
  loops_to_start(3);
  jump_table(1);
  calls_next_instruction();
  return 0;
}
