// Inlined calls: nested, in loops, around real calls, and in a lambda. Each count is known.
#include <algorithm>
#include <array>

#include "sample.h"

#define INLINE [[gnu::always_inline]] inline

namespace shop {

volatile int rounds = 12;
volatile int total;

KEEP void record(int value) { total = total + value; }

INLINE int price(int item) {
  record(item);
  return item * total;
}

struct Basket {
  INLINE void add(int item) {
    sum += price(item);
    // The eighth basket is the slow one.
    for (int step = 0; step < (item == 7 ? 300 : 3); ++step) total = total ^ step;
    record(sum);
  }

  int sum = 0;
};

KEEP int fill() {
  Basket basket;
  for (int item = 0; item < rounds; ++item) basket.add(item);
  return basket.sum;
}

KEEP int smallest(int seed) {
  std::array<int, 24> values{};
  for (int& value : values) value = seed = (seed * 31 + 7) % 101;
  std::sort(values.begin(), values.end(), [](int a, int b) { return a % 50 < b % 50; });
  return values[0];
}

}  // namespace shop

int main() {
  shop::record(shop::smallest(shop::fill() & 63));
  return 0;
}
