#include "views/profile.h"

#include <algorithm>
#include <tuple>

namespace pt2calls {

void Profile::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    balance_.add(record);
    ThreadState& thread = threads_[record.moment.thread];
    const Cost now{record.moment.time.value, record.moment.insns};
    if (record.kind == RecordKind::kEnter) {
      thread.open.push_back({now, {}, counts_as_call(record.via)});
      ++thread.open_calls_of[record.function];
    } else if (record.is_exit()) {
      const OpenCall& call = thread.open.back();
      const Cost cost = now - call.start;
      FunctionTotals& totals = functions_[record.function];
      totals.function = record.function;
      totals.has_run = true;
      totals.calls += call.is_counted ? 1 : 0;
      totals.missing_exits += record.via == Via::kUnwind || record.via == Via::kEnd ? 1 : 0;
      totals.self += cost - call.of_callees;
      if (--thread.open_calls_of[record.function] == 0) totals.total += cost;
      thread.open.pop_back();
      if (!thread.open.empty()) {
        thread.open.back().of_callees += cost;
      } else if (record.via == Via::kEnd) {
        thread = {};
      }
    }
  }
}

std::vector<FunctionTotals> Profile::rows() const {
  std::vector<FunctionTotals> rows;
  std::ranges::copy_if(functions_.values(), std::back_inserter(rows), &FunctionTotals::has_run);
  std::ranges::sort(rows, {}, [&](const FunctionTotals& row) {
    const Function& function = context_.code.functions[row.function];
    return std::tuple(~row.total.ns, ~row.total.insns, std::string_view(function.name),
                      function.module, function.entry);
  });
  return rows;
}

}  // namespace pt2calls
