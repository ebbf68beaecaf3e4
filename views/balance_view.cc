#include "views/balance_view.h"

#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "base/text.h"
#include "views/json.h"

namespace pt2calls {
namespace {

constexpr std::array kEnterVias{ViaKind::kCall,   ViaKind::kJump,     ViaKind::kSignal,
                                ViaKind::kStart,  ViaKind::kInferred, ViaKind::kInherited,
                                ViaKind::kResumed};
constexpr std::array kExitVias{ViaKind::kReturn,  ViaKind::kJump, ViaKind::kUnwind,
                               ViaKind::kSuspend, ViaKind::kExec, ViaKind::kGap,
                               ViaKind::kEnd};
constexpr std::array<std::string_view, kExitVias.size()> kExitWords{
    "returned",      "left by a tail call", "unwound",        "suspended",
    "ended by exec", "ended in a gap",      "open at the end"};

}  // namespace

std::string balance_text(const Balance& balance, const TraceContext& context) {
  std::string text;
  for (const ThreadId id : balance.threads()) {
    const Balance::Account& account = balance.account_of(id);
    const std::string comm = context.thread(id).comm_at(account.named_at);
    const uint64_t enters = std::reduce(account.enters.begin(), account.enters.end());
    text += fmt::format("  thread {}{}: {}", context.thread(id).tid,
                        comm.empty() ? "" : " (" + printable(comm) + ")", counted(enters, "enter"));
    std::string_view sign = " =";
    for (size_t i = 0; i < kExitVias.size(); ++i) {
      if (const uint64_t count = account.exits[index_of(kExitVias[i])]; count > 0) {
        text += fmt::format("{} {} {}", std::exchange(sign, " +"), count, kExitWords[i]);
      }
    }
    if (const uint64_t count = account.exits[index_of(ViaKind::kInline)]; count > 0)
      text += fmt::format("{} {} inlined", sign, count);
    if (account.gaps > 0) text += "; " + counted(account.gaps, "gap");
    if (account.guesses > 0)
      text += "; " + counted(account.guesses, "frame") + " marked as a guess";
    text += "\n";
  }
  return text;
}

Json balance_json(const Balance& balance, const TraceContext& context) {
  const auto by_via = [](const Balance::Counts& counts, std::span<const ViaKind> vias) {
    Json object;
    for (const ViaKind via : vias) object[std::string(name_of(via))] = counts[index_of(via)];
    // These occur only with --inline or --kernel, so they are left out when zero.
    for (const ViaKind via : {ViaKind::kInline, ViaKind::kSyscall, ViaKind::kInterrupt}) {
      if (counts[index_of(via)] > 0) object[std::string(name_of(via))] = counts[index_of(via)];
    }
    return object;
  };
  Json threads = Json::array();
  for (const ThreadId id : balance.threads()) {
    const Balance::Account& account = balance.account_of(id);
    const std::string comm = context.thread(id).comm_at(account.named_at);
    const Thread& thread = context.thread(id);
    threads.push_back({{"pid", value_if(thread.pid >= 0, thread.pid)},
                       {"tid", value_if(thread.tid >= 0, thread.tid)},
                       {"comm", text_or_null(comm)},
                       {"enters", by_via(account.enters, kEnterVias)},
                       {"exits", by_via(account.exits, kExitVias)},
                       {"guesses", account.guesses},
                       {"gaps", account.gaps}});
  }
  return threads;
}

}  // namespace pt2calls
