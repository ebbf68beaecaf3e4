#pragma once

#include <absl/container/node_hash_map.h>

#include <utility>
#include <vector>

#include "model/record.h"
#include "model/table.h"

namespace pt2calls {

// Adds up the calls that each real function made, by their site and their callee.
class CallSites final : public RecordSink {
 public:
  struct Key {
    FunctionId caller{};
    SiteId site = kNoSite;
    FunctionId callee{};

    friend bool operator==(const Key&, const Key&) = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      return Hash::combine(std::move(hash), key.caller, key.site, key.callee);
    }
  };

  struct Totals {
    uint64_t calls = 0;
    uint64_t insns = 0;  // With all that those called.
  };

  explicit CallSites(const TraceContext& context) : context_(context) {}

  void consume(std::span<const Record> records) override {
    for (const Record& record : records) {
      if ((record.kind != RecordKind::kEnter && !record.is_exit()) ||
          context_.is_inlined(record.function))
        continue;
      std::vector<OpenCall>& open = threads_[record.moment.thread];
      if (record.is_exit()) {
        if (open.back().totals != nullptr)
          open.back().totals->insns += record.moment.insns - open.back().start;
        open.pop_back();
        continue;
      }
      Totals* const totals =
          open.empty() ? nullptr
                       : &totals_[{open.back().function, record.call_site, record.function}];
      if (totals != nullptr && counts_as_call(record.via)) ++totals->calls;
      open.push_back({record.function, totals, record.moment.insns});
    }
  }
  void finish() override {}

  [[nodiscard]] const absl::node_hash_map<Key, Totals>& totals() const { return totals_; }

 private:
  struct OpenCall {
    FunctionId function{};
    Totals* totals = nullptr;
    uint64_t start = 0;
  };

  const TraceContext& context_;
  PerId<ThreadId, std::vector<OpenCall>> threads_;
  absl::node_hash_map<Key, Totals> totals_;
};

}  // namespace pt2calls
