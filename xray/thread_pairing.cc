#include "xray/thread_pairing.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "xray/sequence_search.h"

namespace pt2calls::xray {
namespace {

using TokenCounts = absl::flat_hash_map<uint32_t, uint64_t>;

// What a thread did, in a form that is quick to compare.
struct Outline {
  explicit Outline(Tokens sequence) : tokens(sequence) {
    // Most tokens were seen lately, and counting those in a small array saves hashing them.
    std::array<std::pair<uint32_t, uint64_t>, 256> recent{};
    const auto hand_in = [&](const std::pair<uint32_t, uint64_t>& tally) {
      if (tally.second > 0) counts[tally.first] += tally.second;
    };
    for (const Token token : sequence) {
      auto& tally = recent[token.bits % recent.size()];
      if (tally.first != token.bits) hand_in(std::exchange(tally, {token.bits, 0}));
      ++tally.second;
    }
    std::ranges::for_each(recent, hand_in);
  }

  Tokens tokens;
  TokenCounts counts;
};

// The share of tokens that the two threads have in common, from 0 to 1.
double likeness(const Outline& a, const Outline& b) {
  uint64_t shared = 0;
  for (const auto& [bits, count] : a.counts) {
    if (const auto other = b.counts.find(bits); other != b.counts.end())
      shared += std::min(count, other->second);
  }
  return static_cast<double>(shared) /
         static_cast<double>(a.tokens.size() + b.tokens.size() - shared);
}

struct Match {
  bool has_same_ids = false;
  double likeness = 0;
  size_t same_start = 0;
  size_t traced = 0;
  size_t logged = 0;
  size_t history = 0;  // The events at the start of the log's thread that are its parent's.
};

// Every possible pair, the best first.
std::vector<Match> rank_matches(const TracedThreads& trace, const Log& log,
                                const std::vector<PagedVector<Token>>& logged) {
  constexpr size_t kLongestStart = 256;
  std::vector<Outline> traced;
  traced.reserve(trace.threads.size());
  for (const TracedThread& thread : trace.threads) traced.emplace_back(thread.tokens);
  std::vector<Match> matches;
  for (size_t l = 0; l < logged.size(); ++l) {
    const LogThread& thread = log.threads[l];
    const auto has_its_ids = [&](const TracedThread& other) {
      return other.tid == thread.tid && (other.pid == thread.pid || thread.pid == 0);
    };
    const bool needs_content =
        thread.shared_history > 0 || std::ranges::none_of(trace.threads, has_its_ids);
    for (const size_t history : std::set<size_t>{0, thread.shared_history}) {
      const Outline outline(Tokens(logged[l]).subspan(history));
      const Tokens start = outline.tokens.first(std::min(outline.tokens.size(), kLongestStart));
      for (size_t t = 0; t < traced.size(); ++t) {
        const bool has_same_ids = history == 0 && has_its_ids(trace.threads[t]);
        const double share = has_same_ids || needs_content ? likeness(outline, traced[t]) : 0;
        if (!has_same_ids && share == 0) continue;
        const size_t same_start =
            std::ranges::mismatch(start, traced[t].tokens).in1 - start.begin();
        matches.push_back({has_same_ids, share, same_start, t, l, history});
      }
    }
  }
  std::ranges::stable_sort(matches, std::greater{}, [](const Match& match) {
    return std::tuple(match.has_same_ids, match.likeness, match.same_start);
  });
  return matches;
}

}  // namespace

std::vector<ThreadDiff> pair_threads(const TracedThreads& trace, const Log& log, IdNamer& namer) {
  std::vector<PagedVector<Token>> logged;
  for (const LogThread& thread : log.threads) {
    PagedVector<Token>& tokens = logged.emplace_back(log.pages);
    for (const LogEvent event : thread.events)
      tokens.push_back({namer.function_of(thread.pid, event.function), event.kind});
  }
  std::vector<ThreadDiff> pairs;
  pairs.reserve(trace.threads.size());
  for (const TracedThread& thread : trace.threads) pairs.push_back({.traced = &thread});
  std::vector<bool> is_paired(logged.size());
  for (const Match& match : rank_matches(trace, log, logged)) {
    ThreadDiff& pair = pairs[match.traced];
    if (pair.logged != nullptr || is_paired[match.logged]) continue;
    is_paired[match.logged] = true;
    pair.logged = &log.threads[match.logged];
    pair.logged_tokens = std::move(logged[match.logged]);
    pair.inherited = match.history;
  }
  for (size_t l = 0; l < logged.size(); ++l) {
    if (!is_paired[l])
      pairs.push_back({.logged = &log.threads[l], .logged_tokens = std::move(logged[l])});
  }
  return pairs;
}

}  // namespace pt2calls::xray
