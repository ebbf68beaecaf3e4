#include "analysis/site_paths.h"

namespace pt2calls {

void SitePaths::on_enter(const Record& enter, ThreadState& thread) {
  if (thread.open.size() > PathTree::kDeepestPath) {
    ++thread.too_deep;
    was_too_deep_ = true;
    return;
  }
  const auto [known, is_new] =
      ids_.try_emplace(std::tuple(thread.open.back(), enter.call_site, enter.function),
                       static_cast<PathId>(paths_.size()));
  if (is_new) paths_.push_back({thread.open.back(), enter.call_site, enter.function});
  Path& path = paths_[index_of(thread.open.emplace_back(known->second))];
  path.calls += counts_as_call(enter.via) ? 1 : 0;
  path.has_guess |= enter.begins_as_guess(thread.has_had_gap);
}

void SitePaths::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    if (record.kind == RecordKind::kThread) continue;
    ThreadState& thread = threads_[record.moment.thread];
    Path& top = paths_[index_of(thread.open.back())];
    top.ns += record.moment.time - thread.last.time;
    top.insns += record.moment.insns - thread.last.insns;
    top.has_guess |= record.kind == RecordKind::kGap || (record.is_exit() && record.guess);
    thread.last = record.moment;
    thread.has_had_gap |= record.kind == RecordKind::kGap;
    if (record.kind == RecordKind::kEnter) {
      on_enter(record, thread);
    } else if (record.is_exit() && thread.too_deep > 0) {
      --thread.too_deep;
    } else if (record.is_exit()) {
      thread.open.pop_back();
    }
  }
}

}  // namespace pt2calls
