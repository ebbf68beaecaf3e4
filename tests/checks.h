#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/capture.h"
#include "tests/support/own_tree.h"
#include "tests/support/stack_score.h"

namespace pt2calls::test {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

inline std::vector<json> records_in(const std::string& jsonl) {
  std::vector<json> records;
  for (const std::string& line : lines_of(jsonl)) records.push_back(json::parse(line));
  return records;
}

// Compares without printing megabytes when the texts differ.
inline void expect_same_text(const std::string& a, const std::string& b) {
  if (a == b) return;
  const size_t line = a.rfind('\n', std::ranges::mismatch(a, b).in1 - a.begin() - 1) + 1;
  const auto line_in = [&](const std::string& text) {
    return text.substr(line, text.find('\n', line) - line);
  };
  ADD_FAILURE() << "the texts differ at byte " << line << ":\n" << line_in(a) << "\n" << line_in(b);
}

// A test with a scratch folder, in which it builds and records programs.
class ProductTest : public ::testing::Test {
 protected:
  // Builds testdata/SOURCE as ./sample.
  void build(const std::string& source, const std::string& flags = "-O2") const {
    scratch.run(fmt::format("{} $TESTDATA/{} -o sample {}",
                            source.ends_with(".c") ? "gcc" : "g++ -std=c++20", source, flags));
  }

  // Also records it from main on, as perf.data.
  void record(const std::string& source, const std::string& flags = "-O2",
              const std::string& encoding = "") const {
    build(source, flags);
    scratch.run(
        fmt::format("pt2calls simulate --start-at main --encoding '{}' -- ./sample", encoding));
  }

  [[nodiscard]] json run_for_json(const std::string& script) const {
    return json::parse(scratch.run(script));
  }

  // Expects exit status 2 and a message that has these words.
  void expect_refusal(const std::string& script, const std::vector<std::string>& words) const {
    const Outcome outcome = scratch.try_run(script);
    EXPECT_EQ(outcome.status, 2) << script;
    EXPECT_THAT(outcome.out, IsEmpty()) << script;
    for (const std::string& word : words) EXPECT_THAT(outcome.err, HasSubstr(word)) << script;
  }

  Scratch scratch;
};

}  // namespace pt2calls::test
