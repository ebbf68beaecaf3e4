// A fiber and its caller take turns. Each of these macros chooses a way to write the switch:
// BY_MOV, BY_XCHG, BY_POP, WITH_FRAME_POINTER, WRITTEN_OUT, BY_TAIL_CALL. Otherwise it is
// swapcontext.
#include <ucontext.h>
#include <unistd.h>

#include "sample.h"

#define FUNCTION(name, code) \
  __asm__(".text; .type " #name ", @function; " #name ": " code "; .size " #name ", .-" #name)
#define SAVE "push %rbx; push %r12; push %r13; push %r14; push %r15; "
#define LOAD "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret"

static void* stack[1 << 13] __attribute__((aligned(16)));
static void* caller;
static void* fiber;

#if defined BY_MOV
FUNCTION(swap, "push %rbp; " SAVE "mov %rsp, (%rdi); mov (%rsi), %rsp; " LOAD);
#elif defined BY_XCHG
FUNCTION(swap, "push %rbp; " SAVE "mov (%rsi), %rbx; xchg %rbx, %rsp; mov %rbx, (%rdi); " LOAD);
#elif defined BY_POP
FUNCTION(swap, "push %rbp; " SAVE "mov %rsp, (%rdi); push (%rsi); pop %rsp; " LOAD);
#elif defined WITH_FRAME_POINTER
FUNCTION(swap, "push %rbp; mov %rsp, %rbp; " SAVE "mov %rsp, (%rdi); mov (%rsi), %rsp; " LOAD);
#elif defined BY_TAIL_CALL
FUNCTION(load_registers, LOAD);
FUNCTION(swap, "push %rbp; " SAVE "mov %rsp, (%rdi); mov (%rsi), %rsp; jmp load_registers");
#elif !defined WRITTEN_OUT
#define BY_SWAPCONTEXT
#endif

#if defined WRITTEN_OUT
static inline __attribute__((always_inline)) void swap(void** from, void** to) {
  __asm__ volatile(
      "sub $128, %%rsp; lea 1f(%%rip), %%rax; push %%rax; push %%rbp; push %%rbx; push %%r12; "
      "push %%r13; push %%r14; push %%r15; mov %%rsp, (%0); mov (%1), %%rsp; pop %%r15; pop %%r14; "
      "pop %%r13; pop %%r12; pop %%rbx; pop %%rbp; pop %%rax; jmp *%%rax; 1: add $128, %%rsp"
      : "+D"(from), "+S"(to)::"rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "memory");
}
#elif defined BY_SWAPCONTEXT
static inline __attribute__((always_inline)) void swap(void** from, void** to) {
  swapcontext(*from, *to);
}
#else
void swap(void** from, void** to);
#endif

KEEP void in_fiber(void) { WORK(); }
KEEP void in_caller(void) { WORK(); }

KEEP void yield(void) {
  swap(&fiber, &caller);
  WORK();
}

KEEP void body(void) {
  for (;;) {
    in_fiber();
    yield();
  }
}

KEEP void resume(void) {
  swap(&caller, &fiber);
  WORK();
}

int main(void) {
#ifdef BY_SWAPCONTEXT
  static ucontext_t contexts[2];
  caller = &contexts[0];
  fiber = &contexts[1];
  getcontext(fiber);
  contexts[1].uc_stack = (stack_t){.ss_sp = (void*)stack, .ss_size = sizeof stack};
  makecontext(fiber, body, 0);
#else
  enum { kTop = (sizeof stack / sizeof stack[0]) - 2, kSavedRegisters = 6 };
  stack[kTop] = (void*)body;
  fiber = (void*)&stack[kTop - kSavedRegisters];
#endif
  for (int i = 0; i < 3; ++i) {
    resume();
    in_caller();
  }
  _exit(0);
}
