// Worker threads that answer requests, while a timer sends them signals. Each request is one call
// each of parse, compute and reply, in that order. Workers yield and sleep, so they change CPUs.
//   service THREADS REQUESTS SLEEP_US
// With 0 requests, it runs until it is killed.
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "../sample.h"

enum { kMostThreads = 16, kRoundsOfMixing = 8 };

static unsigned requests;
static unsigned sleep_us;
static volatile unsigned sink;

KEEP unsigned mix(unsigned value) {
  for (unsigned i = 0; i < 20; ++i) sink = value = (value * 31) + i;
  return value;
}

KEEP unsigned parse(unsigned request) {
  char text[16];
  snprintf(text, sizeof text, "%u", request);
  return (unsigned)strtoul(text, NULL, 10) + 1;
}

KEEP unsigned compute(unsigned value) {
  for (unsigned i = 0; i < kRoundsOfMixing; ++i) value += mix(i);
  return value;
}

KEEP void reply(unsigned request) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (request % 16 == 0) sched_yield();
  if (request % 128 == 0) usleep(sleep_us);
  sink = request;
}

KEEP void handle(unsigned request) {
  sink = compute(parse(request));
  reply(request);
  sink = request;
}

KEEP void on_tick(int signal) { sink = (unsigned)signal; }

KEEP void* serve(void* unused) {
  for (unsigned request = 0; requests == 0 || request < requests; ++request) handle(request);
  return unused;
}

int main(int argc, char** argv) {
  if (argc != 4 || atoi(argv[1]) > kMostThreads) return 2;
  const int count = atoi(argv[1]);
  requests = (unsigned)atoi(argv[2]);
  sleep_us = (unsigned)atoi(argv[3]);
  signal(SIGALRM, on_tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 20000}}, NULL);
  pthread_t threads[kMostThreads];
  for (int i = 0; i < count; ++i) pthread_create(&threads[i], NULL, serve, NULL);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
  return 0;
}
