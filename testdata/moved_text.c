// Moves a page of its code to anonymous memory, as programs do that want it in huge pages. With an
// argument it also changes a byte of the copy.
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sample.h"

enum { kPage = 4096 };

KEEP __attribute__((section("moved"), aligned(kPage))) void leaf(void) { WORK(); }

KEEP __attribute__((section("moved"))) void top(void) {
  leaf();
  leaf();
  WORK();
}

KEEP __attribute__((section("moved"), aligned(kPage))) void next_page(void) { WORK(); }

int main(int argc, char** argv) {
  static char copy[kPage];
  void* page = (void*)leaf;
  memcpy(copy, page, kPage);
  if (argc > 1) copy[kPage - 1] = argv[1][0];
  if (mmap(page, kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
      page)
    return 1;
  memcpy(page, copy, kPage);
  mprotect(page, kPage, PROT_READ | PROT_EXEC);
  top();
  _exit(0);
}
