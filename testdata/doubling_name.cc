// Each level adds a few bytes to the symbol of `deep`, and doubles the length of its name.

#ifndef LEVELS
#define LEVELS 24
#endif

template <typename First, typename Second>
struct Pair {};

template <int kLevels>
struct Doubled {
  using Type = Pair<typename Doubled<kLevels - 1>::Type, typename Doubled<kLevels - 1>::Type>;
};

template <>
struct Doubled<0> {
  using Type = int;
};

volatile int counter;

__attribute__((noinline)) void deep(Doubled<LEVELS>::Type* /*unused*/) { counter = 1; }

int main() { deep(nullptr); }
