#pragma once

#include <optional>
#include <string>

#include "filters/filter.h"

namespace pt2calls {

// Keeps one call, with all that it calls or tail-calls. Of an inlined call it keeps every piece.
class CallFilter final : public Filter {
 public:
  CallFilter(const CallId& id, const TraceContext& context, RecordSink& next)
      : Filter(next), id_(id), context_(context) {}

  // Then finish() throws an Error if there is no such call, which names the nearest ones.
  void insist() { insists_ = true; }

 private:
  enum class State : uint8_t { kBefore, kWithin, kAfterTailExit, kAfterPiece, kAfter };

  void take(const Record& record) override;
  void end() override;
  bool begins_or_goes_on(const Record& enter);
  void note_neighbour(const Record& enter);

  CallId id_;
  const TraceContext& context_;
  bool insists_ = false;
  State state_ = State::kBefore;
  SiteId call_site_ = kNoSite;
  size_t depth_ = 0;        // Of all the thread's frames.
  size_t depth_below_ = 0;  // That of the call's caller.
  size_t real_depth_ = 0;   // These two leave inlined frames out.
  size_t real_depth_below_ = 0;
  std::optional<Record> last_before_;
  std::optional<Record> first_after_;
};

}  // namespace pt2calls
