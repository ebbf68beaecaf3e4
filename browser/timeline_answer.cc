#include <array>

#include "base/text.h"
#include "base/worker_pool.h"
#include "browser/answers.h"

namespace pt2calls::browser {
namespace {

constexpr uint64_t kMostPixels = 8192;
constexpr size_t kMostTracks = 256;
constexpr uint64_t kMostRows = 512;  // Of all tracks together.

constexpr std::array<std::string_view, kMarkKinds> kMarkNames{
    "off-cpu", "guess", "gap", "probe", "trigger", "signal", "unwind", "fiber", "exec"};

// Each is THREAD:FIRST:LAST, with the depths of its rows.
std::vector<std::pair<ThreadId, Rows>> requested_tracks(const Question& question) {
  std::vector<std::pair<ThreadId, Rows>> tracks;
  uint64_t all_rows = 0;
  for (const std::string_view text : Query::split(question.query.text("tracks"), ',')) {
    const std::vector<std::string_view> parts = Query::split(text, ':');
    if (parts.size() != 3) throw BadRequest("each of 'tracks' must be THREAD:FIRST:LAST");
    const uint64_t first = Query::parse_number(parts[1], "tracks", 0, INT32_MAX);
    const uint64_t last = Query::parse_number(parts[2], "tracks", first, INT32_MAX);
    all_rows += last - first;
    if (all_rows > kMostRows || tracks.size() == kMostTracks)
      throw BadRequest("'tracks' has more than a screen can show");
    tracks.emplace_back(question.thread(parts[0]),
                        Rows{static_cast<uint32_t>(first), static_cast<uint32_t>(last)});
  }
  return tracks;
}

std::string detail_of(MarkKind kind, const Stretch& mark, const TraceContext& context) {
  if (kind == MarkKind::kGap) return std::string(name_of(static_cast<GapKind>(mark.value)));
  if (kind == MarkKind::kFiber) return name_of_stack(mark.value, context);
  return kind == MarkKind::kProbe ? printable(context.notes.probe_at(SiteId{mark.value})) : "";
}

Json picture_json(const CallIndex& index, ThreadId thread, const TrackPicture& picture) {
  Json::array_t slices;
  slices.reserve(5 * picture.slices.size());
  for (const Slice& slice : picture.slices) {
    const int64_t flags = (slice.is_guess ? 1 : 0) | (slice.has_gap ? 2 : 0) |
                          index_of(slice.entered) << 2 | index_of(slice.left) << 6;
    for (const int64_t number :
         {index.since_origin(slice.start), index.since_origin(slice.end), int64_t{slice.depth},
          int64_t{index.functions().number_of(slice.function)}, flags})
      slices.emplace_back(number);
  }
  Json whole{{"thread", index_of(thread)}, {"skyline", picture.skyline}};
  whole["slices"] = std::move(slices);
  whole["marks"] = marks_json(index, picture.marks);
  return whole;
}

}  // namespace

Json marks_json(const CallIndex& index, const TrackMarks& all) {
  Json marks = Json::array();
  for (uint8_t kind = 0; kind < kMarkKinds; ++kind) {
    for (const Stretch& mark : all[kind]) {
      marks.push_back({{"kind", kMarkNames[kind]},
                       {"start", index.since_origin(mark.start)},
                       {"end", index.since_origin(mark.end)},
                       {"count", mark.count},
                       {"detail", detail_of(MarkKind{kind}, mark, index.context())}});
    }
  }
  return marks;
}

Work timeline_work(const Question& question) {
  const Tick from = question.tick("from");
  const Tick to = question.tick("to");
  if (to <= from) throw BadRequest("'to' must be later than 'from'");
  const uint64_t pixels = question.query.number("pixels", 1, kMostPixels);
  const uint64_t step = (to - from + pixels - 1) / pixels;
  // Steps keep their borders while the view pans, so that the skyline does not shimmer.
  const Window window{from - ((from - question.index.origin()) % step), to, step};
  return
      [&index = question.index, window, tracks = requested_tracks(question)](Progress& progress) {
        // Short slices take a decode, which is worth a thread. Each thread holds a few decoded
        // ranges.
        constexpr unsigned kMostAtOnce = 4;
        const unsigned at_once = window.step < kLongSlice ? std::min(index.jobs(), kMostAtOnce) : 1;
        Json::array_t pictures(tracks.size());
        for (size_t first = 0; first < tracks.size(); first += at_once) {
          progress.report(first, tracks.size());
          for_each_in_parallel(
              std::min<size_t>(at_once, tracks.size() - first), at_once, [&](size_t number) {
                const auto& [thread, rows] = tracks[first + number];
                pictures[first + number] =
                    picture_json(index, thread, index.track(thread).picture(window, rows));
              });
        }
        Json whole{{"from", index.since_origin(window.from)}, {"step", window.step}};
        whole["tracks"] = std::move(pictures);
        return whole;
      };
}

}  // namespace pt2calls::browser
