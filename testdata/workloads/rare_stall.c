// A server in which one request in 50 stalls for two seconds. After each of those a new thread
// takes over. It runs until it is killed.
#include <pthread.h>
#include <unistd.h>

#include "../sample.h"

static unsigned requests;

KEEP void rebuild(void) {
  sleep(2);
  WORK();
}

KEEP void handle(unsigned request) {
  if (request % 50 == 49) rebuild();
  WORK();
}

// It ends with a tail call, and so has no return of its own.
KEEP void dispatch(void) { handle(requests++); }

KEEP void* serve(void* unused) {
  for (int served = 0; served < 50; ++served) {
    dispatch();
    usleep(1000);
  }
  pthread_t next;
  pthread_create(&next, NULL, serve, NULL);
  pause();
  return unused;
}

int main(void) { return serve(NULL) != NULL; }
