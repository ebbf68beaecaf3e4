#include "xray/diff.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "xray/thread_pairing.h"

namespace pt2calls::xray {
namespace {

// The deepest that a sequence goes, by XRay's count; and whether it leaves a frame that it never
// entered.
struct Shape {
  uint64_t deepest = 0;
  bool has_orphan_exit = false;
};

Shape shape_of(Tokens tokens) {
  Shape shape;
  uint64_t depth = 0;
  for (const Token token : tokens) {
    if (token.is_enter()) {
      shape.deepest = std::max(shape.deepest, ++depth);
    } else if (depth == 0) {
      shape.has_orphan_exit = true;
    } else {
      --depth;
    }
  }
  return shape;
}

Alignment align_pair(const ThreadDiff& pair, const Log& log, Leniency leniency) {
  static const TracedThread kAbsent{.ends_cleanly = true};
  const TracedThread& traced = pair.traced != nullptr ? *pair.traced : kAbsent;
  // A ring that lost its oldest buffers leaves exits whose enters were in them.
  leniency.ring_may_have_wrapped = log.is_fdr && shape_of(pair.log()).has_orphan_exit &&
                                   !shape_of(traced.tokens).has_orphan_exit;
  return align(traced, pair.log(), leniency, log.pages);
}

void add(Alignment& total, const Alignment& more) {
  total.matched += more.matched;
  total.differences += more.differences;
  total.only_in_trace += more.only_in_trace;
  total.only_in_log += more.only_in_log;
  for (size_t i = 0; i < kExcuses; ++i) total.excused[i] += more.excused[i];
}

void add_duplicates(Alignment& total, const Log& log, const Leniency& leniency) {
  if (leniency.trusts_evidence) {
    total.excused[index_of(Excuse::kDuplicate)] += log.duplicates;
  } else if (log.duplicates > 0) {
    ++total.differences;
    total.only_in_log += log.duplicates;
  }
}

// Tries each of XRay's options that the user did not state.
std::vector<std::string> suggest_options(const Diff& diff, const Log& log, const Leniency& given,
                                         const CodeTables& code) {
  std::vector<std::string> suggestions;
  const auto suggest_if_it_fits = [&](const Leniency& leniency, std::string option) {
    const auto agrees = [&](const ThreadDiff& pair) {
      return align_pair(pair, log, leniency).differences == 0;
    };
    if (std::ranges::all_of(diff.threads, agrees)) suggestions.push_back(std::move(option));
  };
  uint64_t deepest = 0;
  std::set<FunctionId> logged;
  for (const ThreadDiff& pair : diff.threads) {
    deepest = std::max(deepest, shape_of(pair.log()).deepest);
    for (const Token token : pair.log()) logged.insert(token.function());
  }
  constexpr uint64_t kXraysOwnThresholdUs = 5;
  if (const uint64_t threshold = std::min(highest_threshold_us(log), kXraysOwnThresholdUs);
      !given.threshold_us && threshold > 0) {
    Leniency leniency = given;
    leniency.threshold_us = threshold;
    suggest_if_it_fits(leniency, fmt::format("--xray-threshold {}us", threshold));
  }
  if (!given.max_depth) {
    Leniency leniency = given;
    leniency.max_depth = deepest;
    suggest_if_it_fits(leniency, fmt::format("--xray-max-depth {}", deepest));
  }
  if (!given.is_said_to_be_patched) {
    Leniency leniency = given;
    leniency.is_said_to_be_patched = [&](FunctionId function) { return logged.contains(function); };
    std::set<std::string> names;
    for (const FunctionId function : logged)
      names.insert(
          code.functions[function].name.substr(0, code.functions[function].name.find('(', 1)));
    suggest_if_it_fits(leniency,
                       "--xray-patched " + shell_quoted(fmt::to_string(fmt::join(names, ","))));
  }
  return suggestions;
}

}  // namespace

// XRay drops a call only if nothing was logged within it, and a few short ones slip through.
uint64_t highest_threshold_us(const Log& log) {
  constexpr size_t kCallsForEachSlip = 20;
  const uint64_t ticks_in_us = std::max<uint64_t>(log.ticks_in_second() / 1'000'000, 1);
  std::map<uint64_t, uint64_t> calls_by_length_us;
  uint64_t calls = 0;
  for (const LogThread& thread : log.threads) {
    LogEvent last{.kind = EntryKind::kExit};
    for (const LogEvent event : thread.events) {
      if (last.kind == EntryKind::kEnter && event.kind != EntryKind::kEnter &&
          last.function == event.function && last.cpu == event.cpu) {
        ++calls_by_length_us[(event.ticks - last.ticks) / ticks_in_us];
        ++calls;
      }
      last = event;
    }
  }
  uint64_t seen = 0;
  for (const auto& [length_us, count] : calls_by_length_us) {
    seen += count;
    if (seen > calls / kCallsForEachSlip) return length_us;
  }
  return UINT64_MAX;
}

Diff diff_sequences(const TracedThreads& trace, const Log& log, IdNamer& namer, Leniency leniency,
                    const CodeTables& code) {
  leniency.has_patched_sleds = trace.has_patched_sleds;
  Diff diff{.threads = pair_threads(trace, log, namer)};
  for (ThreadDiff& pair : diff.threads) {
    pair.alignment = align_pair(pair, log, leniency);
    add(diff.total, pair.alignment);
  }
  if (diff.total.differences > 0 && leniency.trusts_evidence)
    diff.suggestions = suggest_options(diff, log, leniency, code);
  add_duplicates(diff.total, log, leniency);
  return diff;
}

Diff diff_counts(const TracedThreads& trace, const Log& log, IdNamer& namer, Leniency leniency,
                 const CodeTables& code) {
  struct Tally {
    uint64_t in_trace = 0;
    uint64_t in_log = 0;
    ExcuseCounts optional{};  // Of the trace's calls, those that XRay may have left out.
  };
  leniency.has_patched_sleds = trace.has_patched_sleds;
  Diff diff;
  std::map<FunctionId, Tally> tallies;
  for (const ThreadDiff& pair : pair_threads(trace, log, namer)) {
    for (const Token token : pair.log())
      tallies[token.function()].in_log += token.is_enter() ? 1 : 0;
    if (pair.traced == nullptr) continue;
    visit_calls(*pair.traced, leniency, [&](FunctionId function, std::optional<Excuse> excuse) {
      ++tallies[function].in_trace;
      if (excuse) ++tallies[function].optional[index_of(*excuse)];
    });
  }
  for (const auto& [function, tally] : tallies) {
    diff.total.matched += std::min(tally.in_trace, tally.in_log);
    uint64_t missing = tally.in_trace - std::min(tally.in_trace, tally.in_log);
    for (size_t i = 0; i < kExcuses; ++i) {
      const uint64_t excused = std::min(missing, tally.optional[i]);
      diff.total.excused[i] += excused;
      missing -= excused;
    }
    if (missing == 0 && tally.in_log <= tally.in_trace) continue;
    diff.counts.push_back({function, tally.in_trace, tally.in_log});
    ++diff.total.differences;
    diff.total.only_in_trace += missing;
    diff.total.only_in_log += tally.in_log - std::min(tally.in_trace, tally.in_log);
  }
  std::ranges::sort(diff.counts, {}, [&](const CountDifference& row) {
    const Function& function = code.functions[row.function];
    return std::tuple(std::string_view(function.name), function.module, function.entry);
  });
  add_duplicates(diff.total, log, leniency);
  return diff;
}

}  // namespace pt2calls::xray
