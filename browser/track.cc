#include "browser/track.h"

#include <bit>
#include <utility>

namespace pt2calls::browser {
namespace {

constexpr std::string_view kTriggerProbe = "pt2calls:trigger";
// The narrowest merged scale. Closer marks stay separate in the unmerged list.
constexpr uint64_t kFinestMarks = 64;

void raise_skyline(const Window& window, Tick tick, uint32_t depth, TrackPicture& picture) {
  uint32_t& deepest =
      picture.skyline[(std::clamp(tick, window.from, window.to) - window.from) / window.step];
  deepest = std::max(deepest, depth);
}

bool is_shown(const Slice& slice, const Window& window, Rows rows) {
  return slice.end - slice.start >= window.step && slice.depth >= rows.first &&
         slice.depth <= rows.last && slice.start <= window.to && slice.end >= window.from;
}

}  // namespace

Track::Track(LogStore& store)
    : spool_(store.spool),
      context_(store.context),
      log_(store),
      skyline_(spool_, kLongSlice),
      marks_(kMarkKinds, Stretches(spool_, kFinestMarks)),
      fibers_(spool_) {}

Slice Track::slice_of(const OpenSlice& open, const Record& exit, Tick end, uint32_t depth,
                      uint64_t gaps) {
  return {open.start,
          end,
          open.function,
          depth,
          open.is_guess || exit.guess,
          gaps != open.gaps_before,
          open.via,
          exit.via};
}

void Track::add(std::span<const Record> records) {
  for (const Record& record : records) {
    now_ = std::max(now_, context_.reading_at(record.moment));
    if (now_ - open_skyline_.start >= kLongSlice) [[unlikely]]
      end_skyline_stretch();
    if (open_gap_ && now_ > open_gap_->start) [[unlikely]]
      end_gap();
    if (record.guess && now_ >= next_guess_mark_) [[unlikely]] {
      add_mark(MarkKind::kGuess, {now_, now_});
      next_guess_mark_ = now_ + kFinestMarks;
    }
    auto depth = static_cast<uint32_t>(open_.size());
    if (record.kind == RecordKind::kEnter) {
      // Filled in place: copying it from the stack would stall the processor.
      OpenSlice& open = open_.emplace_back();
      open.start = now_;
      open.gaps_before = log_.gaps();
      open.function = record.function;
      open.via = record.via;
      open.is_guess = record.guess;
      calls_ += counts_as_call(record.via) ? 1 : 0;
      log_.note_enter(record.function);
      if (fibers_.is_switch(record, now_)) [[unlikely]]
        add_mark(MarkKind::kFiber, {now_, now_, record.stack_number()});
      if (record.via == ViaKind::kSignal) [[unlikely]]
        mark_edge(record);
      open_skyline_.value = std::max(open_skyline_.value, ++depth);
    } else if (record.is_exit()) {
      if (now_ - open_.back().start >= kLongSlice) [[unlikely]]
        add_long_slice(slice_of(open_.back(), record, now_, depth, log_.gaps()));
      if (record.via == ViaKind::kUnwind || record.via == ViaKind::kExec) [[unlikely]]
        mark_edge(record);
      open_.pop_back();
      open_skyline_.value = std::max(open_skyline_.value, depth--);
    } else {
      add_other(record);
    }
    open_skyline_.end = now_;
    log_.add(record, depth);
  }
  // Thousands of threads that have ended must not each keep a large buffer.
  constexpr uint32_t kWorthAChunk = 1024;
  if (open_.empty() && records.back().via == ViaKind::kEnd &&
      log_.records_in_buffer() >= kWorthAChunk)
    log_.flush();
}

// CPU clocks can differ a little. What is earlier than the thread's last step takes that one's
// time, as in a replay.
void Track::add(const SkippedSpan& span, const SpanOutline& outline) {
  now_ = std::max(now_, context_.reading_at(span.start));
  end_gap();
  const auto tick_at = [start = now_, first = context_.has_time ? outline.heading.start.value
                                                                : span.start.insns](uint32_t tick) {
    return std::max(start, first + tick);
  };
  const auto base = static_cast<uint32_t>(open_.size());
  for (const auto& [start, end, function, depth, entered, left] : outline.long_calls) {
    if (tick_at(end) - tick_at(start) >= kLongSlice)
      add_long_slice(
          {tick_at(start), tick_at(end), function, base + depth, false, false, entered, left});
  }
  for (const auto& [start, end, depth] : outline.skyline) {
    now_ = tick_at(start);
    if (tick_at(end) - open_skyline_.start >= kLongSlice) end_skyline_stretch();
    open_skyline_.value = std::max(open_skyline_.value, base + depth);
    open_skyline_.end = now_ = tick_at(end);
  }
  calls_ += outline.heading.calls;
  log_.add(span, outline);
}

[[gnu::noinline]] void Track::add_long_slice(const Slice& slice) {
  const size_t length_class =
      (std::bit_width((slice.end - slice.start) / kLongSlice) - 1) / kBitsOfLengthClass;
  while (long_slices_.size() <= length_class) long_slices_.emplace_back(spool_);
  long_slices_[length_class].add(slice);
}

// All the frames that end at once get one mark.
[[gnu::noinline]] void Track::mark_edge(const Record& record) {
  if (record.via == ViaKind::kSignal) return add_mark(MarkKind::kSignal, {now_, now_});
  const uint64_t position = context_.position_at(record.moment);
  if (std::exchange(insns_at_edge_mark_, position) != position)
    add_mark(record.via == ViaKind::kExec ? MarkKind::kExec : MarkKind::kUnwind, {now_, now_});
}

[[gnu::noinline]] void Track::add_other(const Record& record) {
  if (record.kind == RecordKind::kGap) {
    log_.note_gap();
    if (open_gap_) end_gap();
    open_gap_ = {now_, now_, index_of(record.cause)};
  } else if (record.kind == RecordKind::kProbe) {
    const bool is_trigger = context_.notes.probe_at(record.call_site) == kTriggerProbe;
    add_mark(is_trigger ? MarkKind::kTrigger : MarkKind::kProbe,
             {now_, now_, index_of(record.call_site)});
  } else if (record.kind == RecordKind::kOverhead) {
    has_overhead_marks_ = true;
  }
}

[[gnu::noinline]] void Track::end_skyline_stretch() {
  if (open_skyline_.value > 0) skyline_.add(open_skyline_);
  open_skyline_ = {now_, now_};
}

// No record says that a gap is over, so it is drawn up to the thread's next one.
[[gnu::noinline]] void Track::end_gap() {
  if (!open_gap_) return;
  add_mark(MarkKind::kGap, {open_gap_->start, now_, open_gap_->value});
  open_gap_.reset();
}

void Track::finish() {
  end_skyline_stretch();
  end_gap();
  fibers_.finish(now_);
  log_.flush();
  skyline_.finish();
  for (Stretches& marks : marks_) marks.finish();
  std::vector<OpenSlice>().swap(open_);
}

uint32_t Track::most_depth() const {
  uint32_t depth = 0;
  for (const ThreadLog::Chunk& chunk : log_.chunks()) depth = std::max(depth, chunk.most_depth);
  return depth;
}

// A short slice that touches the window lies within kLongSlice of it.
void Track::draw_short_slices(const Window& window, Rows rows, TrackPicture& picture) const {
  const Tick from = window.from - std::min(window.from, kLongSlice);
  const auto tick_of = [&](const Moment& moment) { return context_.reading_at(moment); };
  // An enter that was not read lies before `from`, and so can be of no short slice in the window.
  std::vector<std::optional<OpenSlice>> open(rows.last + 1 - rows.first);
  Tick next_step = 0;
  uint32_t outside = 0;
  uint32_t* deepest = &outside;
  const auto is_near = [&](const LoggedSpan& span) { return tick_of(span.last) >= from; };
  log_.scan({log_.chunk_before(from, tick_of)}, kAnyPart, is_near, [&](const LogEntry& entry) {
    const Record& record = entry.record;
    const Tick tick = tick_of(record.moment);
    if (tick >= next_step) [[unlikely]] {
      if (tick > window.to + kLongSlice) return false;
      const uint64_t step = (tick - window.from) / window.step;
      const bool is_inside = tick >= window.from && tick <= window.to;
      deepest = is_inside ? &picture.skyline[step] : &outside;
      next_step = is_inside            ? window.from + ((step + 1) * window.step)
                  : tick < window.from ? window.from
                                       : window.to + kLongSlice;
    }
    if (record.kind > RecordKind::kTailExit) return true;
    *deepest = std::max(*deepest, entry.depth);
    if (entry.depth - rows.first >= open.size()) return true;
    std::optional<OpenSlice>& own = open[entry.depth - rows.first];
    if (record.kind == RecordKind::kEnter) {
      own = {tick, entry.gaps, record.function, record.via, record.guess};
    } else if (own && tick - own->start >= window.step && tick - own->start < kLongSlice) {
      const Slice slice = slice_of(*own, record, tick, entry.depth, entry.gaps);
      if (is_shown(slice, window, rows)) picture.slices.push_back(slice);
    }
    return true;
  });
}

TrackPicture Track::picture(const Window& window, Rows rows) const {
  TrackPicture picture;
  picture.skyline.resize(((window.to - window.from) / window.step) + 1);
  if (window.step < kLongSlice) {
    draw_short_slices(window, rows, picture);
  } else {
    skyline_.visit(window, [&](const Stretch& stretch) {
      raise_skyline(window, stretch.start, stretch.value, picture);
      raise_skyline(window, stretch.end, stretch.value, picture);
    });
  }
  uint64_t longest = kLongSlice;
  for (const SpooledList<Slice>& slices : long_slices_) {
    longest <<= kBitsOfLengthClass;
    if (longest <= window.step) continue;
    slices.visit_from(window.from, [&](const Slice& slice) {
      if (is_shown(slice, window, rows)) picture.slices.push_back(slice);
      return slice.end <= window.to + longest;
    });
  }
  picture.marks = marks_in(window);
  return picture;
}

TrackMarks Track::marks_in(const Window& window) const {
  TrackMarks marks;
  for (size_t kind = 0; kind < kMarkKinds; ++kind) marks[kind] = marks_[kind].in(window);
  return marks;
}

}  // namespace pt2calls::browser
