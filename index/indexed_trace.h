#pragma once

#include <optional>
#include <string>

#include "calltree/entered_functions.h"
#include "index/decoded_ranges.h"
#include "index/index_cache.h"
#include "index/patch_solver.h"
#include "index/poke_overlay.h"
#include "inputs/input.h"

namespace pt2calls {

class TraceWalks;

inline constexpr unsigned kMostJobs = 256;

// A recording with its code, and with its index once that has been built or loaded.
class IndexedTrace {
 public:
  [[nodiscard]] const Recording& recording() const { return recording_; }
  [[nodiscard]] const std::optional<RawSetup>& raw() const { return raw_; }
  [[nodiscard]] Symbolizer& symbolizer() { return symbolizer_; }
  [[nodiscard]] const Symbolizer& symbolizer() const { return symbolizer_; }
  [[nodiscard]] const TraceContext& context() const { return context_; }
  [[nodiscard]] const TraceOptions& options() const { return options_; }
  [[nodiscard]] unsigned jobs() const { return jobs_; }

  // Replaces the progress callback. It is called on the reading thread, and may throw to end the
  // read.
  void watch_progress(std::function<void(const DecodeProgress&)> on_progress) {
    options_.on_progress = std::move(on_progress);
  }

  // Nothing is saved from now on. Saving reads all tables, so no other thread may be adding to
  // them.
  void leave_cache() {
    options_.cache_folder.clear();
    cache_.reset();
  }
  // For the spans of a read that gave outlines. It must not outlive the trace.
  [[nodiscard]] std::unique_ptr<DecodedRanges> make_decoded_ranges();

  // Throws Error if the recording, or a file with its code, has been overwritten.
  void refuse_overwritten_files() const;

  // Valid only after a read.
  [[nodiscard]] bool is_patched_by_xray() const { return !sleds_.patched.functions.empty(); }
  // Call this before the first read. The hint is ignored if the options name patched functions.
  void suggest_patched(PatchHint hint);
  // Whether the options name the function with this XRay id as patched.
  [[nodiscard]] bool is_said_to_be_patched(Image& image, uint32_t function);

 protected:
  IndexedTrace(Input input, const TraceOptions& options);

  [[nodiscard]] TraceOptions& own_options() { return options_; }

  // Looks in the cache, if nothing has been decoded yet. A trace has only one index, and the first
  // call of this decides on its extras.
  void look_for_index(IndexExtras wanted);
  [[nodiscard]] IndexExtras extras() const { return extras_.value_or(IndexExtras{}); }
  // Finds out which sleds were patched, and which files the trace does not fit. Call it before any
  // decoding.
  void settle_code();
  // For a trace that has both the kernel and user space. It builds the index if there is none.
  void count_ids_in_user_space();

  [[nodiscard]] DecodeOptions decode_options() const;
  [[nodiscard]] DecodeOptions decode_options_with_sleds() const;
  [[nodiscard]] WalkOptions walk_options() const;
  [[nodiscard]] EnteredFunctions& entered() { return entered_; }

  // Null if it has not been built or loaded.
  [[nodiscard]] const TraceIndex* index_if_any() const { return index_ ? &*index_ : nullptr; }
  const TraceIndex& index();
  // It does nothing if there is no index.
  void add_to_index(std::vector<Outlier> outliers);
  // Builds the index in a walk that serves a question too. `walk` must pass the output of one join,
  // which replays nothing, to the sink that it is given.
  const TraceIndex& build_index(
      const std::function<JoinResult(TraceWalks&, DecodeContext&, RecordSink&)>& walk);

 private:
  [[nodiscard]] DecodeOptions decode_options_of_index() const;

  std::shared_ptr<const PassingFolder> unpacked_;
  TraceOptions options_;
  unsigned jobs_;
  Recording recording_;
  std::optional<RawSetup> raw_;
  Symbolizer symbolizer_;
  TraceContext context_;
  EnteredFunctions entered_;
  SledOverlay sleds_;
  std::optional<PokeOverlay> pokes_;
  PatchHint hint_;
  bool is_code_settled_ = false;
  std::optional<IndexExtras> extras_;
  std::optional<IndexCache> cache_;
  std::optional<TraceIndex> index_;
};

}  // namespace pt2calls
