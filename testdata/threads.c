// Three threads that run at once and wait for one another.
#include <pthread.h>
#include <stddef.h>

#include "sample.h"

static pthread_barrier_t all_started;

KEEP void count_down(int depth) {
  for (volatile int i = 0; i < 100; ++i) WORK();
  if (depth > 0) count_down(depth - 1);
  WORK();
}

KEEP void* worker(void* depth) {
  pthread_barrier_wait(&all_started);
  count_down(*(int*)depth);
  return NULL;
}

int main(void) {
  pthread_t threads[2];
  int depths[] = {1, 2};
  pthread_barrier_init(&all_started, NULL, 3);
  pthread_create(&threads[0], NULL, worker, &depths[0]);
  pthread_create(&threads[1], NULL, worker, &depths[0]);
  worker(&depths[1]);
  pthread_join(threads[0], NULL);
  pthread_join(threads[1], NULL);
  return 0;
}
