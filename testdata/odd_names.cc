// Spends three quarters of its time in operator<, and one in a function that tests rename.
#include "sample.h"

struct A {};

KEEP bool operator<(A /*left*/, A /*right*/) {
  for (int i = 0; i < 3000; ++i) WORK();
  return true;
}

extern "C" KEEP void renamed() {
  for (int i = 0; i < 1000; ++i) WORK();
}

int main() {
  renamed();
  return A{} < A{} ? 0 : 1;
}
