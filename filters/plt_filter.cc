#include "filters/plt_filter.h"

namespace pt2calls {

void PltFilter::take(const Record& record) {
  ThreadState& thread = threads_[record.moment.thread];
  if (record.kind == RecordKind::kEnter) return on_enter(record, thread);
  if (record.is_exit()) return on_exit(record, thread);
  if (!goes_with_dropped_frame(record, thread.is_dropped)) keep(record);
}

void PltFilter::on_enter(Record record, ThreadState& thread) {
  const size_t depth = thread.is_dropped.size() + 1;
  const bool continues_hop = !thread.hops.empty() && thread.hops.back().first == depth;
  const bool is_stub = code_.functions[record.function].role == Role::kPltStub;
  if (record.is_resolver && thread.resolver_depth == 0) thread.resolver_depth = depth;
  const bool is_dropped = is_stub || thread.resolver_depth != 0;
  thread.is_dropped.push_back(is_dropped);
  if (is_stub && !continues_hop && thread.resolver_depth == 0)
    thread.hops.emplace_back(depth, record);
  if (is_dropped) return;
  if (continues_hop) {
    record.via = thread.hops.back().second.via;
    record.call_site = thread.hops.back().second.call_site;
    thread.hops.pop_back();
  }
  keep(record);
}

void PltFilter::on_exit(const Record& record, ThreadState& thread) {
  const size_t depth = thread.is_dropped.size();
  if (!thread.is_dropped.back()) keep(record);
  thread.is_dropped.pop_back();
  if (thread.resolver_depth == depth) thread.resolver_depth = 0;
  const bool ends_hop = !thread.hops.empty() && thread.hops.back().first == depth;
  if (ends_hop && record.kind != RecordKind::kTailExit) thread.hops.pop_back();
}

}  // namespace pt2calls
