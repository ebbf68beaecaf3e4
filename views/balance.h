#pragma once

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <string>
#include <vector>

#include "model/record.h"

namespace pt2calls {

// Accounts for every frame: in each thread, enters = exits + tail exits + frames closed otherwise.
class Balance final : public RecordSink {
 public:
  explicit Balance(const TraceContext& context) : context_(context) {}

  void add(const Record& record) {
    Account& account = accounts_[record.moment.thread];
    if (record.kind == RecordKind::kEnter) {
      ++account.enters[index_of(record.via)];
    } else if (record.is_exit()) {
      ++account.exits[index_of(record.via)];
      account.guesses += record.guess ? 1 : 0;
    } else {
      note(record, account);
    }
  }
  void consume(std::span<const Record> records) override {
    for (const Record& record : records) add(record);
  }
  void finish() override {}

  [[nodiscard]] std::string as_text() const;
  [[nodiscard]] nlohmann::ordered_json as_json() const;

 private:
  using Counts = std::array<uint64_t, kViaKinds>;
  struct Account {
    Counts enters{};
    Counts exits{};
    uint64_t guesses = 0;
    uint64_t gaps = 0;
    std::string comm;
    bool is_listed = false;
  };

  void note(const Record& record, Account& account);

  const TraceContext& context_;
  PerId<ThreadId, Account> accounts_;
  std::vector<ThreadId> order_;
};

}  // namespace pt2calls
