#include "browser/log_search.h"

#include <stdexcept>
#include <tuple>

namespace pt2calls::browser {
namespace {

using Chunk = ThreadLog::Chunk;

bool is_enter(const LogEntry& entry) { return entry.record.kind == RecordKind::kEnter; }

// The first entry that fits from `place` on, or the last before it.
template <typename WantsChunk, typename WantsSpan, typename Fits>
std::optional<LogEntry> nearest_entry(const ThreadLog& log, LogPlace place, Direction direction,
                                      const WantsChunk& wants_chunk, const WantsSpan& wants_span,
                                      const Fits& fits) {
  std::optional<LogEntry> found;
  if (direction == Direction::kLater) {
    log.scan(place, wants_chunk, wants_span, [&](const LogEntry& entry) {
      if (fits(entry)) found = entry;
      return !found;
    });
    return found;
  }
  for (uint32_t chunk = place.chunk + 1; !found && chunk-- > 0;) {
    if (!wants_chunk(log.chunks()[chunk])) continue;
    log.scan_chunk(chunk, wants_span, [&](const LogEntry& entry) {
      if (entry.place >= place) return false;
      if (fits(entry)) found = entry;
      return true;
    });
  }
  return found;
}

std::optional<LogEntry> nearest_in_row(const ThreadLog& log, LogPlace place, uint32_t depth,
                                       Direction direction) {
  const auto crosses_row = [&](const Depths& part) {
    return part.least_depth < depth && part.most_depth >= depth;
  };
  return nearest_entry(log, place, direction, crosses_row, crosses_row, [&](const LogEntry& entry) {
    return is_enter(entry) && entry.depth == depth;
  });
}

}  // namespace

LogPlace place_at(const CallIndex& index, ThreadId thread, Tick tick) {
  const ThreadLog& log = index.track(thread).log();
  const auto tick_of = [&](const Moment& moment) { return index.context().reading_at(moment); };
  const uint32_t chunk = log.chunk_before(tick, tick_of);
  LogPlace place{chunk, log.chunks()[chunk].records};
  log.scan_chunk(
      chunk, [&](const LoggedSpan& span) { return tick_of(span.last) >= tick; },
      [&](const LogEntry& entry) {
        if (index.tick_of(entry) >= tick) place = entry.place;
        return place != entry.place;
      });
  return place;
}

// To find the enter of a frame that is open at a chunk's start, go back to the last chunk whose
// least depth is below that frame.
std::vector<LogEntry> stack_before(const ThreadLog& log, LogPlace place) {
  const auto& chunks = log.chunks();
  size_t unknown = chunks[place.chunk].depth_before;
  std::vector<LogEntry> stack(unknown);
  const auto has_place = [&](const LoggedSpan& span) {
    return span.begin < place && place < span.end;
  };
  log.scan_chunk(place.chunk, has_place, [&](const LogEntry& entry) {
    if (entry.place >= place) return false;
    if (is_enter(entry)) stack.push_back(entry);
    if (entry.record.is_exit()) stack.pop_back();
    unknown = std::min(unknown, stack.size());
    return true;
  });
  for (uint32_t chunk = place.chunk; unknown > 0 && chunk-- > 0;) {
    if (chunks[chunk].least_depth >= unknown) continue;
    log.scan_chunk(chunk, kNoSpan, [&](const LogEntry& entry) {
      if (entry.depth <= unknown && is_enter(entry)) stack[entry.depth - 1] = entry;
      return true;
    });
    unknown = chunks[chunk].least_depth;
  }
  return stack;
}

std::vector<LogEntry> stack_at(const CallIndex& index, ThreadId thread, Tick tick) {
  return stack_before(index.track(thread).log(), place_at(index, thread, tick + 1));
}

LogEntry exit_of(const ThreadLog& log, const LogEntry& enter) {
  const auto may_close = [&](const Depths& part) { return part.least_depth < enter.depth; };
  const std::optional<LogEntry> exit = nearest_entry(
      log, enter.place, Direction::kLater, may_close, may_close,
      [&](const LogEntry& entry) { return entry.depth == enter.depth && entry.record.is_exit(); });
  if (!exit) throw std::logic_error("the records are not balanced");
  return *exit;
}

std::optional<LogEntry> frame_with_id(const CallIndex& index, const CallId& id, uint32_t depth) {
  if (!index.has_track(index_of(id.thread))) return std::nullopt;
  const TraceContext& context = index.context();
  const ThreadLog& log = index.track(id.thread).log();
  const auto position_at = [&](const Moment& moment) { return context.position_at(moment); };
  const auto rank_of = [&](const LogEntry& entry) {
    return std::pair(entry.depth == depth, counts_as_call(entry.record.via));
  };
  std::optional<LogEntry> best;
  const auto may_hold = [&](const LoggedSpan& span) {
    return position_at(span.last) >= id.position;
  };
  log.scan({log.chunk_before(id.position, position_at)}, kAnyPart, may_hold,
           [&](const LogEntry& entry) {
             const uint64_t position = position_at(entry.record.moment);
             if (position == id.position && is_enter(entry) && context.id_of(entry.record) == id &&
                 (!best || rank_of(entry) > rank_of(*best)))
               best = entry;
             return position <= id.position;
           });
  return best;
}

std::optional<LogEntry> frame_at(const CallIndex& index, ThreadId thread, Tick tick,
                                 uint32_t depth) {
  return nearest_in_row(index.track(thread).log(), place_at(index, thread, tick + 1), depth,
                        Direction::kEarlier);
}

std::optional<LogEntry> neighbour_in_row(const ThreadLog& log, const LogEntry& frame,
                                         Direction direction) {
  return nearest_in_row(log, direction == Direction::kLater ? frame.place.next() : frame.place,
                        frame.depth, direction);
}

std::optional<LogEntry> callee_from(const CallIndex& index, const LogEntry& frame, Tick tick) {
  const ThreadId thread = frame.record.moment.thread;
  const ThreadLog& log = index.track(thread).log();
  const LogPlace end = exit_of(log, frame).place;
  const LogPlace place = std::clamp(place_at(index, thread, tick), frame.place.next(), end);
  const auto callee = [&](Direction direction) {
    const std::optional<LogEntry> found = nearest_in_row(log, place, frame.depth + 1, direction);
    return found && found->place > frame.place && found->place < end ? found : std::nullopt;
  };
  const std::optional<LogEntry> earlier = callee(Direction::kEarlier);
  if (earlier && exit_of(log, *earlier).place >= place) return earlier;
  const std::optional<LogEntry> later = callee(Direction::kLater);
  return later ? later : earlier;
}

std::optional<LogEntry> next_piece_of_fiber(const CallIndex& index, const LogEntry& frame) {
  const Moment& moment = frame.record.moment;
  const std::optional<FiberPiece> own =
      index.track(moment.thread).fibers().piece_at(index.tick_of(frame), moment.insns);
  if (!own) return std::nullopt;
  std::optional<std::pair<ThreadId, FiberPiece>> next;
  for (const ThreadId thread : index.threads()) {
    const std::optional<FiberPiece> piece =
        index.track(thread).fibers().piece_after(*own, thread == moment.thread);
    if (piece && (!next || piece->start < next->second.start)) next = {thread, *piece};
  }
  if (!next) return std::nullopt;
  const ThreadLog& log = index.track(next->first).log();
  const uint64_t insns = next->second.first_insns;
  std::optional<LogEntry> found;
  log.scan({log.chunk_before(insns, [](const Moment& first) { return first.insns; })}, kAnyPart,
           kAnyPart, [&](const LogEntry& entry) {
             if (entry.record.moment.insns == insns && is_enter(entry) &&
                 (!found || entry.depth <= frame.depth))
               found = entry;
             return entry.record.moment.insns <= insns;
           });
  return found;
}

// Calls are in the order of their ticks, then of their threads, and then of their places.
std::optional<LogEntry> nearest_call(const CallIndex& index, FunctionId function,
                                     const std::optional<LogEntry>& frame, Tick tick,
                                     Direction direction) {
  const bool is_later = direction == Direction::kLater;
  const auto may_hold = [&](const Chunk& chunk) { return chunk.enters(function); };
  if (frame) tick = index.tick_of(*frame);
  std::optional<LogEntry> best;
  for (const ThreadId thread : index.threads()) {
    const ThreadLog& log = index.track(thread).log();
    if (std::ranges::none_of(log.chunks(), may_hold)) continue;
    const bool is_own = frame && frame->record.moment.thread == thread;
    const bool has_had_tick = frame && thread < frame->record.moment.thread;
    const LogPlace place = !is_own    ? place_at(index, thread, tick + (has_had_tick ? 1 : 0))
                           : is_later ? frame->place.next()
                                      : frame->place;
    const std::optional<LogEntry> found =
        nearest_entry(log, place, direction, may_hold, kAnyPart, [&](const LogEntry& entry) {
          return entry.record.function == function && is_enter(entry) &&
                 counts_as_call(entry.record.via);
        });
    if (found && (!best || (index.tick_of(*found) < index.tick_of(*best)) == is_later))
      best = found;
  }
  return best;
}

}  // namespace pt2calls::browser
