#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "browser/crashes.h"
#include "browser/function_table.h"
#include "browser/progress.h"
#include "browser/subject.h"
#include "browser/track.h"

namespace pt2calls::browser {

// All that one reading of a subject gives, in a track for each thread. Once it is made, any number
// of threads may use it.
class CallIndex {
 public:
  CallIndex(std::unique_ptr<Subject> subject, Progress& progress);

  [[nodiscard]] const TraceContext& context() const { return context_; }
  [[nodiscard]] const RecordSelection& selection() const { return selection_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] const std::string& command() const { return command_; }
  [[nodiscard]] const FunctionTable& functions() const { return functions_; }

  [[nodiscard]] const std::vector<Crash>& crashes() const { return crashes_; }

  // Those that have a track, with the threads of each process together.
  [[nodiscard]] const std::vector<ThreadId>& threads() const { return threads_; }
  [[nodiscard]] bool has_track(uint64_t thread) const {
    return thread < tracks_.size() && tracks_[thread] != nullptr;
  }
  [[nodiscard]] const Track& track(ThreadId thread) const { return *tracks_[index_of(thread)]; }
  [[nodiscard]] uint64_t chunks() const { return chunks_; }
  // The size of the logs, without the spans that they refer to.
  [[nodiscard]] uint64_t logged_bytes() const { return logged_bytes_; }
  [[nodiscard]] bool has_overhead_marks() const { return has_overhead_marks_; }

  // The first and the last tick that the page shows.
  [[nodiscard]] std::pair<Tick, Tick> extent() const;
  // The page counts from here, as --time does.
  [[nodiscard]] Tick origin() const { return origin_; }
  [[nodiscard]] int64_t since_origin(Tick tick) const {
    return static_cast<int64_t>(tick - origin_);
  }
  [[nodiscard]] Tick tick_of(const LogEntry& entry) const {
    return context().reading_at(entry.record.moment);
  }

  [[nodiscard]] unsigned jobs() const { return has_trace() ? subject_->trace()->jobs() : 1; }
  [[nodiscard]] bool has_trace() const { return subject_->trace() != nullptr; }
  void refuse_overwritten_programs() const { subject_->refuse_overwritten_programs(); }
  // Lends the trace to answers that must decode it again, one thread at a time.
  void use_trace(Progress& progress, const std::function<void(Trace&)>& use) const;

 private:
  class Sorter;

  void mark_absences(const Recording& recording);

  std::unique_ptr<Subject> subject_;
  const TraceContext& context_;
  mutable std::timed_mutex trace_mutex_;
  std::unique_ptr<DecodedRanges> ranges_;  // Null unless the logs refer to spans.
  LogStore store_;
  std::vector<std::unique_ptr<Track>> tracks_;  // By thread.
  std::vector<ThreadId> threads_;
  FunctionTable functions_;
  RecordSelection selection_;
  std::vector<std::string> warnings_;
  std::vector<Crash> crashes_;
  std::string command_;
  Tick origin_ = 0;
  uint64_t chunks_ = 0;
  uint64_t logged_bytes_ = 0;
  bool has_overhead_marks_ = false;
};

}  // namespace pt2calls::browser
