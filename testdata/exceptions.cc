// A throw from a library, a clean-up, a rethrow, and a catch in the middle of a recursion.
#include "sample.h"

extern "C" {

void throw_from_library();

KEEP void cleaned_up() noexcept { WORK(); }
KEEP void caught() noexcept { WORK(); }

struct Guard {
  __attribute__((always_inline)) ~Guard() { cleaned_up(); }
};

KEEP void with_guard() {
  const Guard guard;
  throw_from_library();
}

KEEP void rethrows() {
  try {
    with_guard();
  } catch (int) {
    caught();
    throw;
  }
}

KEEP void recurse(int level) {
  if (level == 1) {
    try {
      recurse(level + 1);
    } catch (int) {
      caught();
    }
  } else if (level < 3) {
    recurse(level + 1);
  } else {
    rethrows();
  }
  WORK();
}
}

int main() {
  recurse(0);
  return 0;
}
