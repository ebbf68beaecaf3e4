// For building with XRay: tail calls, longjmp, an exception, threads and fork. The first argument
// is how many rounds to make, and the others choose what to do beside them.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xray/xray_interface.h>
#include <xray/xray_log_interface.h>

#include <csetjmp>
#include <cstdlib>
#include <cstring>

#include "sample.h"

#define UNLOGGED __attribute__((xray_never_instrument))

extern "C" {

// From xray_library.c, if it is linked.
__attribute__((weak)) void in_outer();

static std::jmp_buf back;
static volatile int total;

KEEP void leaf(int value) { total = total + value; }
KEEP __attribute__((xray_always_instrument, xray_log_args(1))) void with_argument(int value) {
  if (value > 1) total = value;
}
KEEP void hands_on(int value) { leaf(value + 1); }
KEEP void jumps() { std::longjmp(back, 1); }
KEEP void throws() { throw 1; }

KEEP void recovers() {
  if (setjmp(back) == 0) jumps();
  leaf(1);
  WORK();
}

KEEP void catches() {
  try {
    throws();
  } catch (int) {
    leaf(2);
  }
  WORK();
}

KEEP void* rounds(void* count) {
  for (int i = 0; i < *static_cast<int*>(count); ++i) {
    hands_on(i);
    with_argument(i);
  }
  return nullptr;
}

KEEP void in_threads(int count) {
  int more = count + 1;
  pthread_t first{};
  pthread_t second{};
  pthread_create(&first, nullptr, rounds, &count);
  pthread_create(&second, nullptr, rounds, &more);
  pthread_join(first, nullptr);
  pthread_join(second, nullptr);
  WORK();
}

KEEP void in_both_processes() {
  const bool is_child = fork() == 0;
  if (is_child) hands_on(0);
  wait(nullptr);
  leaf(3);
  WORK();
}

KEEP void in_libraries() {
  in_outer();
  void* library = dlopen("./liblate.so", RTLD_NOW);
  __xray_patch();
  reinterpret_cast<void (*)()>(dlsym(library, "in_late"))();
  WORK();
}

UNLOGGED static void patch(void (*function)(int), XRayPatchingStatus (*how)(int32_t)) {
  for (size_t id = 1; id <= __xray_max_function_id(); ++id) {
    if (__xray_function_address(static_cast<int32_t>(id)) ==
        reinterpret_cast<uintptr_t>(function)) {
      how(static_cast<int32_t>(id));
    }
  }
}

KEEP void work(int count, const char* what) {
  rounds(&count);
  recovers();
  if (std::strstr(what, "throw") != nullptr) catches();
  if (std::strstr(what, "threads") != nullptr) in_threads(count);
  if (std::strstr(what, "fork") != nullptr) in_both_processes();
  if (std::strstr(what, "libraries") != nullptr) in_libraries();
  leaf(4);
  WORK();
}
}

UNLOGGED int main(int argc, char** argv) {
  const char* what = argc > 2 ? argv[2] : "";
  const int count = argc > 1 ? std::atoi(argv[1]) : 1;
  const bool is_fdr = std::strstr(what, "fdr") != nullptr;
  if (is_fdr) {
    __xray_log_select_mode("xray-fdr");
    __xray_log_init_mode("xray-fdr", std::getenv("FDR_OPTIONS"));
    __xray_patch();
  }
  if (std::strstr(what, "select") != nullptr) {
    patch(leaf, __xray_patch_function);
    patch(with_argument, __xray_patch_function);
  }
  work(count, what);
  if (std::strstr(what, "change") != nullptr) {
    patch(leaf, __xray_unpatch_function);
    work(count, "");
    __xray_unpatch();
    work(count, "");
    __xray_patch();
    work(count, "");
  }
  if (is_fdr) {
    __xray_log_finalize();
    __xray_log_flushLog();
  }
  return 0;
}
