// One thread spins, with no system call, while another puts a second library where the first was.
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

#include "sample.h"

typedef void (*Run)(void (*)(void));

static volatile int is_spinning;
static volatile Run run;

KEEP void callback(void) { WORK(); }

KEEP void* spin_and_run(void* unused) {
  is_spinning = 1;
  while (run == NULL) WORK();
  run(callback);
  return unused;
}

KEEP int swap_libraries(void* first) {
  const void* old_run = dlsym(first, "run");
  pthread_t thread;
  pthread_create(&thread, NULL, spin_and_run, NULL);
  while (!is_spinning) WORK();
  dlclose(first);
  run = (Run)dlsym(dlopen("./libsecond.so", RTLD_NOW), "run");
  pthread_join(thread, NULL);
  return (const void*)run != old_run;
}

int main(void) { return swap_libraries(dlopen("./libfirst.so", RTLD_NOW)); }
