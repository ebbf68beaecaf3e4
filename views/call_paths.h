#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "views/calls_views.h"

namespace pt2calls {

// Adds up the time in each distinct stack, over all threads. With no clock, the instructions.
class CallPaths : public RecordSink {
 public:
  void consume(std::span<const Record> records) final;
  void finish() final;

 protected:
  enum class PathId : uint32_t {};
  static constexpr PathId kEmptyPath{};  // No path has it as a child or a sibling.

  struct Path {
    uint64_t total = 0;
    uint64_t calls = 0;
    FunctionId function{};
    PathId last_child = kEmptyPath;
    PathId earlier_sibling = kEmptyPath;
    bool has_guess = false;
  };

  CallPaths(const TraceContext& context, ViewOptions options)
      : context_(context), options_(std::move(options)) {}

  virtual void write() = 0;

  [[nodiscard]] const TraceContext& context() const { return context_; }
  [[nodiscard]] const std::deque<Path>& paths() const { return paths_; }
  [[nodiscard]] const Path& at(PathId id) const { return paths_[index_of(id)]; }
  [[nodiscard]] std::vector<PathId> children_by_name(PathId id) const;
  // Printable, and marked if any of the path's calls is a guess.
  [[nodiscard]] std::string label_of(const Path& path);

 private:
  struct OpenPath {
    PathId id;
    uint64_t start;
  };
  struct ThreadState {
    std::vector<OpenPath> open;
    uint64_t too_deep = 0;  // Open frames beyond the limit.
  };

  PathId child_of(PathId parent, FunctionId function);

  const TraceContext& context_;
  ViewOptions options_;
  std::deque<Path> paths_{1};
  absl::flat_hash_map<std::pair<PathId, FunctionId>, PathId> children_;
  PerId<ThreadId, ThreadState> threads_;
  PerId<FunctionId, std::string> names_;
  bool was_too_deep_ = false;
};

}  // namespace pt2calls
