#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "model/span_analysis.h"

namespace pt2calls {

// A function's longest call in a span, including its tail callees. The earliest wins a tie.
struct LongestCall {
  FunctionId function{};
  uint32_t ns = 0;
  uint32_t insns = 0;
  // From its start to the end of the span.
  uint32_t ns_ago = 0;
  uint32_t insns_ago = 0;
};

// Notes the longest call of each function of interest. With no clock, that is by instructions.
std::unique_ptr<SpanSummarizer> make_longest_call_finder(
    std::function<bool(FunctionId)> is_of_interest, bool has_time);

std::vector<LongestCall> longest_calls_in(std::string_view note);

}  // namespace pt2calls
