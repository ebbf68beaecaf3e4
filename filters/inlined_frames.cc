#include "filters/inlined_frames.h"

#include <algorithm>
#include <utility>

namespace pt2calls {

Record& InlinedFrames::keep_edge(const InlinedCall& call, ViaKind via, const Moment& moment,
                                 const RealFrame& frame) {
  Record& record = keep_new();
  record.moment = moment;
  record.function = call.function;
  record.via = via;
  record.guess = frame.is_guess;
  record.stack = frame.stack;
  return record;
}

void InlinedFrames::keep_enter(const InlinedCall& call, bool is_new, const Moment& moment,
                               const RealFrame& frame) {
  const ViaKind via = !counts_as_call(frame.first_via) ? frame.first_via
                      : is_new                         ? ViaKind::kInline
                                                       : ViaKind::kResumed;
  keep_edge(call, via, moment, frame).call_site = call.site;
}

void InlinedFrames::leave_all(const Moment& moment, ViaKind via, ThreadState& thread) {
  thread.pieces.leave_to(kNotInlined, scopes_, [&](const InlinedCall& call) {
    keep_edge(call, via, moment, thread.frames.back()).kind = RecordKind::kExit;
  });
}

void InlinedFrames::move_to(SiteId site, bool is_loop, const Moment& moment, ThreadState& thread) {
  const Scopes::Place place = scopes_.place_of(site);
  if (!thread.pieces.is_in(place.function)) return;
  RealFrame& frame = thread.frames.back();
  thread.pieces.move_to(
      site, place, is_loop, scopes_,
      [&](const InlinedCall& call) {
        keep_edge(call, ViaKind::kInline, moment, frame).kind = RecordKind::kExit;
      },
      [&](const InlinedCall& call, bool is_new) { keep_enter(call, is_new, moment, frame); });
  frame.first_via = ViaKind::kCall;
}

bool InlinedFrames::skip(SkippedSpan& span) {
  ThreadState& thread = threads_[span.end.thread];
  const std::string_view note = std::exchange(span.note, {});
  if (thread.frames.empty()) return Filter::skip(span);
  if (note.empty()) {
    // We cannot know which inlined calls the skipped code entered or left.
    leave_all(span.end, ViaKind::kEnd, thread);
    thread.frames.back().first_via = ViaKind::kInferred;
    return Filter::skip(span);
  }
  note_.unpack(note);
  if (note_.moves.empty() ||
      !thread.pieces.is_in(scopes_.place_of(SiteId{note_.moves.front().site}).function))
    return Filter::skip(span);
  skip_in_parts(span, thread);
  return true;
}

[[gnu::flatten]] void InlinedFrames::skip_in_parts(const SkippedSpan& span, ThreadState& thread) {
  RealFrame& frame = thread.frames.back();
  SkippedSpan part = span;
  const auto end_part = [&](uint32_t end_in_span, const Moment& moment) {
    const uint32_t end = span.first_transfer + end_in_span;
    part.transfers = end - part.first_transfer;
    part.end = moment;
    const std::optional<SpanSetting::Inlining>& inlining = part.setting.inlining;
    if (part.transfers > 1 || (inlining && !inlining->are_new.empty())) Filter::skip(part);
    part = span;
    part.first_transfer = end;
    part.start = moment;
  };
  uint32_t depth = UINT32_MAX;  // Of the innermost call that has records.
  auto edge = note_.edges.begin();
  for (uint32_t number = 0; const ScopeNote::Move move : note_.moves) {
    const SiteId site{move.site};
    const Scopes::Place place = scopes_.place_of(site);
    const uint32_t depth_before = depth;
    if (edge != note_.edges.end() && edge->move == number) [[unlikely]] {
      Moment moment = span.start;
      moment.time = std::max(moment.time, edge->time);
      moment.insns += edge->insns;
      end_part(edge->transfer, moment);
      depth = edge++->depth;
      InlinedCallId base = place.call;
      while (scopes_.depth_of(base) > depth) base = scopes_[base].caller;
      part.setting.inlining = {place.function, base, frame.is_guess};
    }
    ++number;
    thread.pieces.move_to(
        site, place, move.is_loop != 0, scopes_,
        [&](const InlinedCall& call) {
          if (call.depth <= depth_before)
            keep_edge(call, ViaKind::kInline, part.start, frame).kind = RecordKind::kExit;
        },
        [&](const InlinedCall& call, bool is_new) {
          call.depth <= depth ? keep_enter(call, is_new, part.start, frame)
                              : part.setting.inlining->are_new.push_back(is_new ? 1 : 0);
        });
    frame.first_via = ViaKind::kCall;
  }
  end_part(span.transfers, span.end);
}

void InlinedFrames::on_enter(const Record& enter, ThreadState& thread) {
  // The call site tells where the caller is. For a frame that was open before the trace began,
  // nothing else does.
  if (enter.via != ViaKind::kJump && enter.call_site != kNoSite)
    move_to(enter.call_site, false, enter.moment, thread);
  thread.pieces.push_frame(enter.function);
  thread.frames.push_back({enter.stack, enter.via, enter.guess});
  keep(enter);
}

void InlinedFrames::on_exit(const Record& exit, ThreadState& thread) {
  // If the real frame is cut off or unwound, so are the inlined calls in it.
  const bool is_usual = exit.via == ViaKind::kReturn || exit.via == ViaKind::kJump;
  thread.frames.back().is_guess |= exit.guess;
  leave_all(exit.moment, is_usual ? ViaKind::kInline : exit.via, thread);
  thread.pieces.pop_frame();
  thread.frames.pop_back();
  thread.frames_in_gap = std::min(thread.frames_in_gap, thread.frames.size());
  keep(exit);
}

[[gnu::flatten]] void InlinedFrames::take(const Record& record) {
  ThreadState& thread = threads_[record.moment.thread];
  switch (record.kind) {
    case RecordKind::kScope:
    case RecordKind::kLoop:
      if (thread.frames.empty()) return;
      thread.frames.back().is_guess |= record.guess;
      return move_to(record.call_site, record.kind == RecordKind::kLoop, record.moment, thread);
    case RecordKind::kEnter:
      return on_enter(record, thread);
    case RecordKind::kExit:
    case RecordKind::kTailExit:
      return on_exit(record, thread);
    case RecordKind::kGap:
      for (; thread.frames_in_gap < thread.frames.size(); ++thread.frames_in_gap)
        thread.frames[thread.frames_in_gap].is_guess = true;
      if (!thread.frames.empty()) thread.frames.back().first_via = ViaKind::kInferred;
      [[fallthrough]];
    default:
      keep(record);
  }
}

}  // namespace pt2calls
