#include "analysis/longest_calls.h"

#include <utility>

#include "base/packed_values.h"
#include "filters/patterns.h"

namespace pt2calls {
namespace {

class LongestCallFinder final : public SpanSummarizer {
 public:
  LongestCallFinder(std::function<bool(FunctionId)> is_of_interest, bool has_time)
      : is_of_interest_(std::move(is_of_interest)), has_time_(has_time) {}

  void add(SpanId /*id*/, std::span<const Transfer> span, std::string& notes) override {
    uint32_t depth = 0;
    uint32_t innermost = 0;  // The depth of the last of `open_`, if any.
    for (const Transfer& transfer : span) {
      if (transfer.kind > TransferKind::kIndirectJump) continue;
      const bool returns = transfer.kind == TransferKind::kReturn;
      depth += transfer.kind == TransferKind::kCall ? 1 : 0;
      // Both tests are seldom true, unlike `returns` by itself, which cannot be predicted.
      if (depth == innermost && returns) {
        for (; !open_.empty() && open_.back().depth == depth; open_.pop_back())
          close(*open_.back().enter, transfer, span.back());
        innermost = open_.empty() ? 0 : open_.back().depth;
      } else if (is_of_interest_[transfer.function] && !returns) {
        open_.push_back({&transfer, innermost = depth});
      }
      depth -= returns ? 1 : 0;
    }
    pack_all<LongestCall>(longest_, notes);
    for (const LongestCall& call : longest_) places_[call.function] = 0;
    longest_.clear();
  }

 private:
  struct OpenCall {
    const Transfer* enter = nullptr;
    uint32_t depth = 0;
  };

  void close(const Transfer& enter, const Transfer& ret, const Transfer& last) {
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
  std::vector<OpenCall> open_;
  std::vector<LongestCall> longest_;
  PerId<FunctionId, uint32_t> places_;  // In `longest_`, from 1.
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
