// C++20 coroutines keep no stack: resuming is a call, and handing over is a call or a tail call.
#include <coroutine>

#include "sample.h"

namespace {

// NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static): the
// language fixes these names, and calls them on objects.
struct Task {
  struct promise_type {
    Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };

  std::coroutine_handle<> handle;
};

struct HandOver : std::suspend_always {
  std::coroutine_handle<> to;
  [[nodiscard]] std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*from*/) const {
    return to;
  }
};
// NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)

extern "C" KEEP void step() { WORK(); }

Task inner() {
  step();
  co_return;
}

Task outer(Task next) {
  step();
  co_await HandOver{{}, next.handle};
  step();
}

}  // namespace

int main() {
  const Task second = inner();
  const Task first = outer(second);
  while (!first.handle.done()) first.handle.resume();
  first.handle.destroy();
  second.handle.destroy();
  return 0;
}
