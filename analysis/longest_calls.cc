#include "analysis/longest_calls.h"

#include <ranges>
#include <utility>

#include "base/packed_values.h"
#include "filters/patterns.h"

namespace pt2calls {
namespace {

class LongestCallFinder final : public SpanSummarizer {
 public:
  LongestCallFinder(std::function<bool(FunctionId)> is_of_interest, bool has_time)
      : is_of_interest_(std::move(is_of_interest)), has_time_(has_time) {}

  void add(SpanId /*id*/, const Span& span, std::string& notes) override {
    // Walking backwards, we see the return of a chain of tail calls before its other calls.
    for (const Span::Call& call : std::views::reverse(span.calls)) {
      if (call.depth >= returns_.size()) returns_.resize(size_t{call.depth} + 1);
      const Transfer* const exit = &span.transfers[call.exit];
      const Transfer*& ret = returns_[call.depth];
      ret = exit->kind == TransferKind::kReturn ? exit : ret;
      const Transfer& enter = span.transfers[call.enter];
      if (is_of_interest_[enter.function]) note(enter, *ret, span.transfers[span.end - 1]);
    }
    pack_all<LongestCall>(longest_, notes);
    for (const LongestCall& call : longest_) places_[call.function] = 0;
    longest_.clear();
  }

 private:
  void note(const Transfer& enter, const Transfer& ret, const Transfer& last) {
    const LongestCall call{enter.function, static_cast<uint32_t>(ret.time - enter.time),
                           ret.insns - enter.insns, static_cast<uint32_t>(last.time - enter.time),
                           last.insns - enter.insns};
    const auto rank = [&](const LongestCall& one) {
      return std::pair(has_time_ ? one.ns : one.insns, one.insns_ago);
    };
    uint32_t& place = places_[call.function];
    if (place == 0) {
      longest_.push_back(call);
      place = static_cast<uint32_t>(longest_.size());
    } else if (rank(call) > rank(longest_[place - 1])) {
      longest_[place - 1] = call;
    }
  }

  Verdicts<FunctionId> is_of_interest_;
  bool has_time_;
  std::vector<const Transfer*> returns_;  // By depth.
  std::vector<LongestCall> longest_;
  PerId<FunctionId, uint32_t> places_;  // One more than the index in `longest_`, or zero.
};

}  // namespace

std::unique_ptr<SpanSummarizer> make_longest_call_finder(
    std::function<bool(FunctionId)> is_of_interest, bool has_time) {
  return std::make_unique<LongestCallFinder>(std::move(is_of_interest), has_time);
}

std::vector<LongestCall> longest_calls_in(std::string_view note) {
  std::vector<LongestCall> calls(note.size() / sizeof(LongestCall));
  unpack_all(note, std::span(calls));
  return calls;
}

}  // namespace pt2calls
