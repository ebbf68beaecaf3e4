#pragma once

#include <absl/container/node_hash_map.h>

#include <utility>

#include "analysis/outermost_calls.h"
#include "analysis/reducer.h"

namespace pt2calls {

// Adds up the calls that each function made, by their site and their callee, and the instructions
// that it ran besides.
class CallSites final : public Reducer {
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

  struct Sums {
    uint64_t calls = 0;
    // With all that those called. A call within another of its function adds none, so that the
    // function's total counts a recursion once.
    uint64_t insns = 0;
    uint64_t all_insns = 0;  // Those calls add theirs here.
  };

  explicit CallSites(bool is_share = false) : outermost_(is_share) {}

  void open(Call& call, const Call* /*parent*/) override { outermost_.open(call, call.function()); }
  void drop(const Call& borrowed) override { outermost_.close(borrowed, borrowed.function()); }
  void add(const Call& call, const Call* parent) override {
    const bool is_outermost = outermost_.close(call, call.function());
    Sums& sums = sums_at({parent == nullptr ? kNoCaller : parent->function(), call.enter.call_site,
                          call.function()});
    sums.calls += call.counts() ? 1 : 0;
    sums.insns += is_outermost ? call.cost.insns : 0;
    sums.all_insns += call.cost.insns;
  }
  std::unique_ptr<Reducer> make_share() override { return std::make_unique<CallSites>(true); }
  void merge(Reducer& share) override {
    for (const auto& [key, more] : dynamic_cast<CallSites&>(share).sums_) {
      Sums& sums = sums_[key];
      sums = {sums.calls + more.calls, sums.insns + more.insns, sums.all_insns + more.all_insns};
    }
  }
  void finish() override {
    const auto add_own = [&](FunctionId function, uint64_t insns) {
      own_insns_[function] = own_insns_[function].value_or(0) + insns;
    };
    for (const auto& [key, sums] : sums_) {
      add_own(key.callee, sums.all_insns);
      if (key.caller != kNoCaller) add_own(key.caller, -sums.all_insns);
    }
    recent_ = {};
    absl::erase_if(sums_, [](const auto& entry) { return entry.first.caller == kNoCaller; });
  }

  [[nodiscard]] const absl::node_hash_map<Key, Sums>& sums() const { return sums_; }
  // By function. One that had no frame has no figure.
  [[nodiscard]] const std::vector<std::optional<uint64_t>>& own_insns() const {
    return own_insns_.values();
  }

 private:
  static constexpr FunctionId kNoCaller{UINT32_MAX};
  static constexpr unsigned kBitsOfRecent = 12;
  using Entry = std::pair<const Key, Sums>;

  // Hashing the whole key would cost as much as all else that is done for a call.
  Sums& sums_at(const Key& key) {
    const uint32_t hash = (index_of(key.site) + (index_of(key.callee) << 16)) * 0x9e3779b1;
    Entry*& recent = recent_[hash >> (32 - kBitsOfRecent)];
    if (recent == nullptr || recent->first != key) [[unlikely]]
      recent = &*sums_.try_emplace(key).first;
    return recent->second;
  }

  std::vector<Entry*> recent_ = std::vector<Entry*>(size_t{1} << kBitsOfRecent);
  OutermostCalls<FunctionId> outermost_;
  absl::node_hash_map<Key, Sums> sums_;
  PerId<FunctionId, std::optional<uint64_t>> own_insns_;
};

}  // namespace pt2calls
