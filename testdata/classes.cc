// Virtual calls, templates and operators, whose names need demangling and escaping.
#include <cstdio>

#include "sample.h"

namespace shapes {

struct Shape {
  [[nodiscard]] virtual int area() const = 0;

 protected:
  ~Shape() = default;
};

struct Square final : Shape {
  [[nodiscard]] KEEP int area() const override { return side * side; }
  int side = 3;
};

KEEP bool operator<(const Shape& a, const Shape& b) { return a.area() < b.area(); }

template <typename First, typename Second>
KEEP void show(First first, Second second) {
  std::printf("%d %c\n", first, second);
  WORK();
}

}  // namespace shapes

// NOLINTNEXTLINE(google-runtime-int): a literal operator must take this type.
KEEP int operator""_k(unsigned long long value) {
  WORK();
  return static_cast<int>(value) * 1000;
}

int main() {
  static constexpr shapes::Square kSquare;
  const int thousand = 1_k;
  const shapes::Shape* volatile shape = &kSquare;
  const shapes::Shape* volatile other = &kSquare;
  shapes::show(*shape < *other ? 0 : thousand, 'k');
  return 0;
}
