#pragma once

#include <string>

#include "xray/alignment.h"
#include "xray/log_records.h"

namespace pt2calls::xray {

// A thread of the trace and its partner in the log. Either may be absent.
struct ThreadDiff {
  const TracedThread* traced = nullptr;
  const LogThread* logged = nullptr;
  PagedVector<Token> logged_tokens;
  size_t inherited = 0;  // How many leading tokens a forked child has copied from its parent's log.
  Alignment alignment;

  // The logged thread's tokens, without the inherited ones.
  [[nodiscard]] Tokens log() const { return Tokens(logged_tokens).subspan(inherited); }
};

struct CountDifference {
  FunctionId function{};
  uint64_t in_trace = 0;
  uint64_t in_log = 0;
};

struct Diff {
  std::vector<ThreadDiff> threads;
  std::vector<CountDifference> counts;  // Only when counts are compared.
  Alignment total;
  std::vector<std::string> suggestions;  // Options that would excuse all differences.
};

// Estimates the highest func_duration_threshold_us that XRay can have used, from the shortest calls
// in the log.
uint64_t highest_threshold_us(const Log& log);

// Compares each thread by sequence. Threads are paired by their ids, and else by their content.
Diff diff_sequences(const TracedThreads& trace, const Log& log, IdNamer& namer, Leniency leniency,
                    const CodeTables& code);

// Compares the calls of each function, in all threads together.
Diff diff_counts(const TracedThreads& trace, const Log& log, IdNamer& namer, Leniency leniency,
                 const CodeTables& code);

}  // namespace pt2calls::xray
