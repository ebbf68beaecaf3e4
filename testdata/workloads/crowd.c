// Threads that each sort and print numbers, with no system call to make one wait for another.
//   crowd together|in-turn|one-busy THREADS ROUNDS
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// With more numbers, qsort would take memory from the kernel.
enum { kMostThreads = 1024, kNumbers = 100 };

static int thread_count;
static int rounds;
static unsigned seeds[kMostThreads];
static pthread_barrier_t all_started;

static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

static void* work(void* seed) {
  for (int round = 0; round < rounds; ++round) {
    int numbers[kNumbers];
    for (int i = 0; i < kNumbers; ++i) numbers[i] = rand_r(seed);
    qsort(numbers, kNumbers, sizeof numbers[0], compare);
    for (int i = 0; i < kNumbers; i += 10) {
      char text[32];
      (void)snprintf(text, sizeof text, "%d:%x", numbers[i], i);
      *(unsigned*)seed += strtoul(text, NULL, 10);
    }
  }
  return NULL;
}

// All threads are alive at once here, so each has a CPU of its own.
static void* meet(void* unused) {
  pthread_barrier_wait(&all_started);
  return unused;
}

static void* meet_and_work(void* seed) { return work(meet(seed)); }

static pthread_t start(void* (*task)(void*), int number) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, task, &seeds[number]) != 0) exit(1);
  return thread;
}

// The main thread is one of them.
static void run_together(void* (*task)(void*)) {
  pthread_t threads[kMostThreads];
  for (int i = 1; i < thread_count; ++i) threads[i] = start(task, i);
  task(&seeds[0]);
  for (int i = 1; i < thread_count; ++i) pthread_join(threads[i], NULL);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  thread_count = atoi(argv[2]);
  rounds = atoi(argv[3]);
  if (thread_count < 2 || thread_count > kMostThreads) return 2;
  for (int i = 0; i < thread_count; ++i) seeds[i] = i;
  pthread_barrier_init(&all_started, NULL, thread_count);

  if (strcmp(argv[1], "together") == 0) {
    run_together(meet_and_work);
  } else if (strcmp(argv[1], "in-turn") == 0) {
    work(&seeds[0]);
    for (int i = 1; i < thread_count; ++i) pthread_join(start(work, i), NULL);
  } else if (strcmp(argv[1], "one-busy") == 0) {
    // The idle CPUs have a little trace at both ends, so a reader cannot be done with them early.
    run_together(meet);
    work(&seeds[0]);
    run_together(meet);
  } else {
    return 2;
  }
  return 0;
}
