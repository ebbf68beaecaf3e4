// A server in which one request in 150 stalls for two seconds. Each of its threads answers 50
// requests and then gives way to a new one. It runs until it is killed.
#include <pthread.h>
#include <unistd.h>

#include "../sample.h"

static unsigned requests;

KEEP void rebuild(void) {
  sleep(2);
  WORK();
}

KEEP void handle(unsigned request) {
  if (request % 150 == 149) rebuild();
  WORK();
}

// It ends with a tail call, and so has no return of its own.
KEEP void dispatch(void) { handle(requests++); }

KEEP void* serve(void* unused) {
  for (int served = 0; served < 50; ++served) {
    dispatch();
    usleep(1000);
  }
  return unused;
}

int main(void) {
  for (pthread_t thread; pthread_create(&thread, NULL, serve, NULL) == 0;)
    pthread_join(thread, NULL);
  return 1;
}
