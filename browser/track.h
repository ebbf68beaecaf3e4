#pragma once

#include <array>
#include <vector>

#include "browser/fiber_pieces.h"
#include "browser/stretches.h"
#include "browser/thread_log.h"

namespace pt2calls::browser {

// The value of a gap is its GapKind, that of a probe its SiteId, and that of a fiber its stack.
enum class MarkKind : uint8_t {
  kOffCpu,
  kGuess,
  kGap,
  kProbe,
  kTrigger,
  kSignal,
  kUnwind,
  kFiber,
  kExec
};
inline constexpr size_t kMarkKinds = 9;
using TrackMarks = std::array<std::vector<Stretch>, kMarkKinds>;

// The rows of a track that a picture shows, by depth.
struct Rows {
  uint32_t first = 0;
  uint32_t last = 0;
};

struct TrackPicture {
  std::vector<Slice> slices;  // Those in the rows that last at least a step.
  // For each step, the depth of the deepest frame that enters or exits in it, or zero.
  std::vector<uint32_t> skyline;
  TrackMarks marks;
};

// One thread's records, and the summaries from which any window is drawn without reading them all.
//
// Long slices are listed by their length, so that a wide window reads only the lists that it can
// show. The short ones lie under the skyline. Only a window that can show short ones reads the log.
class Track {
 public:
  explicit Track(LogStore& store);

  // All of one thread, in its order.
  void add(std::span<const Record> records);
  void add(const SkippedSpan& span, const SpanOutline& outline);
  void add_mark(MarkKind kind, const Stretch& stretch) { marks_[index_of(kind)].add(stretch); }
  void finish();

  [[nodiscard]] TrackPicture picture(const Window& window, Rows rows) const;
  [[nodiscard]] TrackMarks marks_in(const Window& window) const;

  [[nodiscard]] const FiberPieces& fibers() const { return fibers_; }
  [[nodiscard]] const ThreadLog& log() const { return log_; }
  [[nodiscard]] Tick first_tick() const { return context_.reading_at(log_.chunks().front().first); }
  [[nodiscard]] Tick last_tick() const { return now_; }
  [[nodiscard]] uint32_t most_depth() const;
  [[nodiscard]] uint64_t calls() const { return calls_; }
  [[nodiscard]] bool has_overhead_marks() const { return has_overhead_marks_; }

 private:
  static constexpr unsigned kBitsOfLengthClass = 3;

  struct OpenSlice {
    Tick start = 0;
    uint64_t gaps_before = 0;
    FunctionId function{};
    ViaKind via = ViaKind::kCall;
    bool is_guess = false;
  };

  static Slice slice_of(const OpenSlice& open, const Record& exit, Tick end, uint32_t depth,
                        uint64_t gaps);
  void add_long_slice(const Slice& slice);
  void mark_edge(const Record& record);
  void add_other(const Record& record);
  void end_skyline_stretch();
  void end_gap();
  void draw_short_slices(const Window& window, Rows rows, TrackPicture& picture) const;

  Spool& spool_;
  const TraceContext& context_;
  ThreadLog log_;
  std::vector<SpooledList<Slice>> long_slices_;  // Each class is 8 times as long as the last.
  Stretches skyline_;
  std::vector<Stretches> marks_;
  FiberPieces fibers_;
  uint64_t calls_ = 0;
  bool has_overhead_marks_ = false;

  Tick now_ = 0;
  std::vector<OpenSlice> open_;
  Stretch open_skyline_;
  std::optional<Stretch> open_gap_;
  Tick next_guess_mark_ = 0;
  std::optional<uint64_t> insns_at_edge_mark_;
};

}  // namespace pt2calls::browser
