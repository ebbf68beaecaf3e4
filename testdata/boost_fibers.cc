// Two Boost.Context fibers take turns with main; one finishes and one is destroyed while parked.
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include "sample.h"

namespace context = boost::context;

extern "C" {

KEEP void step() { WORK(); }

KEEP void give_way(context::fiber& to) { to = std::move(to).resume(); }

KEEP void count(context::fiber& home, int times) {
  for (int i = 0; i < times; ++i) {
    step();
    give_way(home);
  }
  WORK();
}
}

namespace {

template <int kTimes>
context::fiber counter() {
  return {std::allocator_arg, context::protected_fixedsize_stack(1 << 16),
          [](context::fiber&& home) {
            count(home, kTimes);
            return std::move(home);
          }};
}

}  // namespace

int main() {
  context::fiber brief = counter<1>();
  context::fiber endless = counter<100>();
  give_way(brief);
  give_way(endless);
  give_way(brief);
  give_way(endless);
  return brief ? 1 : 0;
}
