// Visits the kernel in each way: it touches fresh memory, makes system calls, and takes turns with
// a second thread and with a child.
//   kernel_visits ROUNDS
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../sample.h"

static int there[2];
static int back[2];

KEEP void touch(volatile char* fresh) { *fresh = 1; }

KEEP void ask(void) {
  getppid();
  WORK();
}

KEEP void take_turn(void) {
  char byte = 0;
  if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) abort();
}

KEEP void* answer(void* unused) {
  for (char byte = 0; read(there[0], &byte, 1) == 1;) {
    if (write(back[1], &byte, 1) != 1) abort();
  }
  return unused;
}

KEEP void in_child(void) { _exit(0); }

int main(int argc, char** argv) {
  pthread_t thread;
  if (argc != 2 || pipe(there) != 0 || pipe(back) != 0) return 2;
  touch(mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (fork() == 0) in_child();
  wait(NULL);
  pthread_create(&thread, NULL, answer, NULL);
  for (int round = atoi(argv[1]); round > 0; --round) {
    ask();
    take_turn();
  }
  close(there[1]);
  pthread_join(thread, NULL);
  return 0;
}
