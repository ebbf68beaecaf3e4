// One thread waits for ever, while the main thread works and then ends the process.
#include <pthread.h>
#include <unistd.h>

#include "sample.h"

KEEP void* idle(void* unused) {
  pause();
  return unused;
}

KEEP void work(void) {
  for (int i = 0; i < 2000000; ++i) WORK();
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, idle, NULL);
  usleep(100000);
  work();
  return 0;
}
