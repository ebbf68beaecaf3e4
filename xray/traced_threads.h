#pragma once

#include <deque>
#include <memory>

#include "xray/sled_projection.h"
#include "xray/token.h"

namespace pt2calls::xray {

// What the trace knows of a sled that it crossed.
struct SledFacts {
  uint32_t length_us = 0;  // For an enter, the call's duration, if its exit was seen.
  uint32_t extent = 1;     // How many crossings that call spans, its own included.
  bool is_patched : 1 = false;
  bool reached_no_logger : 1 = false;
  bool interrupted_logger : 1 = false;  // Crossed in a signal handler that interrupted the logger.
  bool follows_gap : 1 = false;
};

// The sleds that one thread crossed in one program, with the evidence that can excuse their
// absence.
struct TracedThread {
  int32_t pid = 0;
  int32_t tid = 0;
  PagedVector<Token> tokens;
  PagedVector<SledFacts> facts;
  // For each frame that ended with no exit sled, as by an exception: the index of the next token.
  PagedVector<size_t> unwindings;
  size_t before_main = 0;               // XRay does not log all that runs before main...
  std::optional<size_t> from_shutdown;  // ...nor all from exit or __xray_log_finalize on.
  bool has_unpatched_sled = false;
  bool has_sled_without_logger = false;
  bool starts_midway = false;
  bool ends_in_gap = false;
  bool ends_cleanly = false;  // The thread ended normally, so XRay flushed its buffer.
};

// Collects the crossings of a trace, by thread.
class TracedThreads final : public RecordSink {
 public:
  TracedThreads(const TraceContext& context, SledProjection& projection,
                std::shared_ptr<PageCache> pages)
      : context_(context), projection_(projection), pages_(std::move(pages)) {}

  void consume(std::span<const Record> records) override;
  void finish() override;

  std::deque<TracedThread> threads;  // In order of appearance; after finish(), none is empty.
  bool has_patched_sleds = false;

 private:
  enum class Landmark : uint8_t {
    kUnknown,
    kNone,
    kMain,
    kExit,
    kFinalize,
    kThreadEnd,
    kTrampoline
  };
  struct OpenCall {
    size_t index = 0;
    FunctionId function{};
    PerfTime start;
  };
  struct State {
    TracedThread* thread = nullptr;
    std::vector<OpenCall> open_calls;
    absl::flat_hash_map<FunctionId, uint32_t> open_counts;
    size_t depth = 0;
    std::vector<size_t> logged_frames;  // The depths of the open frames that crossed an entry sled.
    std::vector<size_t> trampolines;    // The depths of the open trampoline frames.
    bool has_just_crossed = false;  // The last sled was patched, and no trampoline followed yet.
    bool awaits_logger = false;
  };

  Landmark landmark_of(FunctionId id);
  void on_enter(const Record& record, State& state);
  static void on_exit(const Record& record, State& state);
  void on_crossing(const Record& crossing, EntryKind kind, State& state);

  const TraceContext& context_;
  SledProjection& projection_;
  std::shared_ptr<PageCache> pages_;
  PerId<ThreadId, State> states_;
  PerId<FunctionId, Landmark> landmarks_;
};

}  // namespace pt2calls::xray
