#include "filters/call_filter.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/short_names.h"

namespace pt2calls {

void CallFilter::note_neighbour(const Record& enter) {
  const uint64_t position = context_.position_at(enter.moment);
  if (position <= id_.position) {
    last_before_ = enter;
  } else if (!first_after_) {
    first_after_ = enter;
  }
}

bool CallFilter::begins_or_goes_on(const Record& enter) {
  if (state_ == State::kBefore) {
    if (counts_as_call(enter.via)) note_neighbour(enter);
    if (!counts_as_call(enter.via) && !context_.is_later_piece(enter)) return false;
    const uint64_t position = context_.position_at(enter.moment);
    call_site_ = enter.call_site;
    real_depth_below_ = real_depth_;
    return position == id_.position && context_.id_of(enter) == id_;
  }
  const bool is_same_place = enter.call_site == call_site_ && real_depth_ == real_depth_below_;
  if (state_ == State::kAfterPiece && !is_same_place) return false;
  const bool goes_on = (state_ == State::kAfterPiece && enter.via == ViaKind::kResumed) ||
                       (state_ == State::kAfterTailExit && enter.via == ViaKind::kJump);
  state_ = State::kAfter;
  return goes_on;
}

void CallFilter::take(const Record& record) {
  if (record.moment.thread != id_.thread) return;
  if (record.kind == RecordKind::kThread) return keep(record);
  if (record.kind == RecordKind::kEnter && state_ != State::kWithin && begins_or_goes_on(record)) {
    state_ = State::kWithin;
    depth_below_ = depth_;
  }
  if (state_ == State::kWithin) keep(record);
  if (record.kind != RecordKind::kEnter && !record.is_exit()) return;

  const bool is_inlined = context_.is_inlined(record.function);
  const size_t step = record.is_exit() ? -1 : 1;
  depth_ += step;
  real_depth_ += is_inlined ? 0 : step;
  if (state_ == State::kWithin && depth_ == depth_below_) {
    state_ = record.kind == RecordKind::kTailExit ? State::kAfterTailExit
             : is_inlined                         ? State::kAfterPiece
                                                  : State::kAfter;
  } else if (state_ == State::kAfterPiece && real_depth_ < real_depth_below_) {
    state_ = State::kAfter;
  }
}

void CallFilter::end() {
  if (!insists_ || state_ != State::kBefore) return;
  std::vector<std::string> nearest;
  for (const std::optional<Record>& enter : {last_before_, first_after_}) {
    if (enter)
      nearest.push_back(
          fmt::format("{} ({})", context_.id_of(*enter).text(),
                      short_name(context_.code.functions[enter->function].shown_name())));
  }
  if (nearest.empty())
    throw Error(
        "--call {}: no thread with calls has the number {}. 'pt2calls list FUNC' gives the ids.",
        id_.text(), index_of(id_.thread));
  throw Error(
      "--call {}: no call has this id. The nearest: {}.\n'pt2calls list FUNC' gives the ids.",
      id_.text(), fmt::join(nearest, ", "));
}

}  // namespace pt2calls
