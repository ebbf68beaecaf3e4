// Steps through a command and prints how many of its stacks pt2calls and perf get right:
//
//   pt2calls-accuracy LABEL START-SYMBOL COMMAND...
//
// The row is: label, calls, and the share of them with the true stack, with a guess, with a wrong
// stack, and at which perf has the true depth. The status is 1 if a call is wrong or lost.

#include <fmt/core.h>

#include <exception>

#include "tests/support/capture.h"
#include "tests/support/stack_score.h"

namespace pt2calls::test {
namespace {

size_t depth_of(const TrueCall& call) {
  size_t depth = 0;
  for (const TrueFrame* frame = call.frame->caller; frame != nullptr; frame = frame->caller)
    ++depth;
  return depth;
}

// perf's call trace shows only a depth, so that is all that it is held to.
double share_at_true_depth(const PerfDecoding& perf, const TrueStacks& truth) {
  uint64_t right = 0;
  uint64_t all = 0;
  size_t margin = SIZE_MAX;
  for (const auto& [tid, calls] : perf.calls_by_tid) {
    for (const PerfCall& call : calls) margin = std::min(margin, call.depth);
  }
  for (const TrueStacks::Thread& thread : truth.threads()) {
    all += thread.calls.size();
    if (!perf.calls_by_tid.contains(thread.tid)) continue;
    const std::vector<PerfCall>& calls = perf.calls_by_tid.at(thread.tid);
    for (size_t i = 0; i < std::min(calls.size(), thread.calls.size()); ++i) {
      right += calls[i].depth - margin == depth_of(thread.calls[i]) ? 1 : 0;
    }
  }
  return static_cast<double>(right) / static_cast<double>(all);
}

int measure(const std::vector<std::string>& arguments) {
  const Scratch scratch;
  const Capture capture(scratch, {arguments.begin() + 2, arguments.end()}, arguments[1]);
  const char* kept = std::getenv("KEEP_RECORDING_AS");
  const std::string path = kept != nullptr ? kept : scratch.path("perf.data");
  const auto truth = capture.encode("", path);
  const SearchPaths search{.build_id_cache = scratch.path(".debug")};
  Trace trace(path, {search});
  const StackScore score = score_stacks(trace, *truth, search, false);
  const auto percent = [&](uint64_t count) {
    return 100 * static_cast<double>(count) / static_cast<double>(score.true_calls);
  };
  fmt::print("| {} | {} | {:.1f}% | {:.1f}% | {:.1f}% | {:.1f}% |\n", arguments[0],
             score.true_calls, percent(score.exact), percent(score.guessed), percent(score.wrong),
             100 * share_at_true_depth(decode_with_perf(scratch, path), *truth));
  if (score.first_fault.empty() && score.found() == score.true_calls) return 0;
  fmt::print(stderr, "{} calls found; {}\n", score.found(), score.first_fault);
  return 1;
}

}  // namespace
}  // namespace pt2calls::test

int main(int argc, char** argv) try {
  if (argc < 4)
    throw std::invalid_argument("usage: pt2calls-accuracy LABEL START-SYMBOL COMMAND...\n");
  return pt2calls::test::measure({argv + 1, argv + argc});
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
