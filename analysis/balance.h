#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "model/record.h"

namespace pt2calls {

// Accounts for every frame: in each thread, enters = exits + tail exits + frames closed otherwise.
class Balance {
 public:
  using Counts = std::array<uint64_t, kViaKinds>;
  struct Account {
    Counts enters{};
    Counts exits{};
    uint64_t guesses = 0;
    uint64_t gaps = 0;
    PerfTime named_at;  // The thread is shown with the name that it had at this time.
    bool is_listed = false;
  };

  void add(const Record& record) {
    Account& account = accounts_[record.moment.thread];
    if (record.kind == RecordKind::kEnter) {
      ++account.enters[index_of(record.via)];
    } else if (record.is_exit()) {
      ++account.exits[index_of(record.via)];
      account.guesses += record.guess ? 1 : 0;
    } else {
      if (!std::exchange(account.is_listed, true)) threads_.push_back(record.moment.thread);
      if (record.kind == RecordKind::kGap) ++account.gaps;
      account.named_at = record.moment.time;
    }
  }

  void add_whole_calls(ThreadId thread, uint64_t calls, uint64_t tail_calls) {
    Account& account = accounts_[thread];
    account.enters[index_of(ViaKind::kCall)] += calls;
    account.exits[index_of(ViaKind::kReturn)] += calls;
    account.enters[index_of(ViaKind::kJump)] += tail_calls;
    account.exits[index_of(ViaKind::kJump)] += tail_calls;
  }

  // In the order in which they appeared.
  [[nodiscard]] const std::vector<ThreadId>& threads() const { return threads_; }
  [[nodiscard]] const Account& account_of(ThreadId thread) const {
    return accounts_.values()[index_of(thread)];
  }

 private:
  PerId<ThreadId, Account> accounts_;
  std::vector<ThreadId> threads_;
};

}  // namespace pt2calls
