// A server in whose second thread one request in 50 stalls for two seconds. It runs until it is
// killed.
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
  while (usleep(1000) == 0) dispatch();
  return unused;
}

int main(void) {
  pthread_t thread;
  return pthread_create(&thread, NULL, serve, NULL) != 0 || pthread_join(thread, NULL) != 0;
}
