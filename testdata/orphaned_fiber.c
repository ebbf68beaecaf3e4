// A thread parks a fiber, waits until the main thread has exited, and then resumes the fiber.
#include <pthread.h>
#include <semaphore.h>
#include <ucontext.h>
#include <unistd.h>

static ucontext_t fiber;
static ucontext_t scheduler;
static char stack[1 << 16];
static pthread_t main_thread;
static sem_t is_parked;

void pause_fiber(void) { swapcontext(&fiber, &scheduler); }

void after_pause(void) {}

void fiber_body(void) {
  pause_fiber();
  after_pause();
}

void* work(void* unused) {
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, fiber_body, 0);
  swapcontext(&scheduler, &fiber);
  sem_post(&is_parked);
  pthread_join(main_thread, 0);
  // Joining can end just before the kernel records the exit.
  usleep(20000);
  swapcontext(&scheduler, &fiber);
  return unused;
}

int main(void) {
  pthread_t worker;
  main_thread = pthread_self();
  sem_init(&is_parked, 0, 0);
  pthread_create(&worker, 0, work, 0);
  sem_wait(&is_parked);
  pthread_exit(0);
}
