// Loads two libraries in turn, which puts them at one address.
#include <dlfcn.h>

#include "sample.h"

KEEP void callback(void) { WORK(); }

KEEP void* use(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  void (*run)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(library, "run");
  run(callback);
  dlclose(library);
  return (void*)run;
}

int main(void) {
  const void* first = use("./libfirst.so");
  return first != use("./libsecond.so");
}
