#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "calltree/fold.h"
#include "calltree/join.h"

namespace pt2calls {

// One stream of one thread, which folds its ranges as they are asked for.
class ScriptedSource final : public RangeSource {
 public:
  ScriptedSource(std::vector<std::span<const Transfer>> ranges, Folder* folder)
      : ranges_(std::move(ranges)),
        folder_(folder),
        stream_{.end = static_cast<RangeId>(ranges_.size())} {}

  [[nodiscard]] std::span<const StreamRanges> streams() const override { return {&stream_, 1}; }

  Range next_range(size_t /*stream*/) override {
    const std::span<const Transfer> transfers = ranges_[next_];
    FoldedRange range{.transfers = TransferList(transfers), .is_replayed = true};
    if (folder_ != nullptr) {
      folder_->fold({}, transfers, 0, {range.residue});
    } else {
      range.residue = {{transfers.begin(), transfers.end()},
                       {{.end = static_cast<uint32_t>(transfers.size())}}};
    }
    ++next_;
    spans += range.residue.spans.size();
    return std::make_shared<FoldedRange>(std::move(range));
  }

  Range with_transfers_from(RangeId /*range*/, uint32_t /*first*/) override {
    throw std::logic_error("all transfers were kept");
  }

  void look_ahead(const std::function<void()>& read) override {
    const size_t place = next_;
    read();
    next_ = place;
    ++looks_ahead;
  }

  int looks_ahead = 0;
  size_t spans = 0;

 private:
  std::vector<std::span<const Transfer>> ranges_;
  Folder* folder_;
  StreamRanges stream_;
  size_t next_ = 0;
};

// A program in which "f" is the entry of a function and "f.x" a place inside it. A place that
// starts with "f.r" follows a call; exceptions that pass "f.rtry" land at "f.pad".
class Script : public ::testing::Test, public CodeFacts {
 protected:
  SiteId site(const std::string& name) {
    if (sites_.contains(name)) return sites_[name];
    const std::string function = name.substr(0, name.find('.'));
    if (!functions_.contains(function)) {
      const std::map<std::string, Role> roles{{"setjmp", Role::kSavesContext},
                                              {"longjmp", Role::kLoadsStack},
                                              {"lib", Role::kMissing},
                                              {"swap", Role::kSwapsStack},
                                              {"restorer", Role::kSignalReturn}};
      functions_[function] = code_.functions.add(
          {.name = function,
           .role = roles.contains(function) ? roles.at(function) : Role::kOrdinary,
           .has_symbol = true});
    }
    names_.push_back(name);
    return sites_[name] = code_.sites.add({.function = functions_[function],
                                           .is_entry = name == function,
                                           .is_program_entry = name == "main"});
  }

  Transfer transfer(TransferKind kind, const std::string& to, const std::string& returns_to = "") {
    const SiteId after = returns_to.empty() ? kNoSite : site(returns_to);
    const SiteId target = site(to);
    return {.insns = insns,
            .from = after == kNoSite ? target : after,
            .return_site = after,
            .to = target,
            .function = code_.sites[target].function,
            .kind = kind};
  }
  void start(const std::string& at) { transfers.push_back(transfer(TransferKind::kStart, at)); }
  void call(const std::string& to, const std::string& returns_to) {
    transfers.push_back(transfer(TransferKind::kCall, to, returns_to));
  }
  void ret(const std::string& to) { transfers.push_back(transfer(TransferKind::kReturn, to)); }
  void jump(const std::string& to) {
    transfers.push_back(transfer(TransferKind::kIndirectJump, to));
  }
  void stop(TransferKind kind, const std::string& at) {
    transfers.push_back(transfer(kind, at));
    transfers.back().from = kNoSite;
  }
  void gap(GapKind cause = GapKind::kOverflow) {
    transfers.push_back({.insns = insns, .kind = TransferKind::kGap, .cause = cause});
  }
  void call_and_return(const std::string& to, const std::string& returns_to) {
    call(to, returns_to);
    ret(returns_to);
  }

  // Plays the transfers, and then plays `repeated` `times` times.
  void play(const std::function<void(const Record&)>& visit,
            std::span<const Transfer> repeated = {}, uint64_t times = 0) {
    struct Visitor final : RecordSink {
      explicit Visitor(const std::function<void(const Record&)>& function) : visit(function) {}
      void consume(std::span<const Record> records) override {
        for (const Record& record : records) visit(record);
      }
      void finish() override {}
      const std::function<void(const Record&)>& visit;
    } visitor(visit);
    const std::vector<Thread> threads(1);
    std::vector<std::span<const Transfer>> ranges{transfers};
    ranges.insert(ranges.end(), times, repeated);
    Folder folder(code_, *this);
    ScriptedSource source(std::move(ranges), folds ? &folder : nullptr);
    EnteredFunctions entered(code_);
    std::optional<LaterFacts> later_facts;
    join({source,
          {.threads = 1, .has_timed_lives = true},
          code_,
          *this,
          threads,
          entered,
          later_facts},
         {visitor});
    looks_ahead = source.looks_ahead;
    spans = source.spans;
  }

  // "+f" enters, "-f" exits and "~f" tail-exits, each with its ViaKind if that is not the usual
  // one, and "?" for a frame that is not proven. The exits at the end of the trace are left out
  // unless they are guesses.
  std::string records() {
    std::string text;
    play([&](const Record& record) {
      if (record.kind == RecordKind::kGap) text += " gap";
      if (record.kind > RecordKind::kTailExit || (record.via == ViaKind::kEnd && !record.guess))
        return;
      text +=
          std::string(" ") + "+-~"[index_of(record.kind)] + code_.functions[record.function].name;
      if (record.via != ViaKind::kCall && record.via != ViaKind::kReturn &&
          record.via != ViaKind::kJump) {
        text += ":" + std::string(name_of(record.via));
      }
      if (record.guess && !record.is_frame_proven) text += "?";
    });
    return text.substr(1);
  }

  bool is_landing_pad(SiteId id) override { return names_[index_of(id)].ends_with(".pad"); }
  std::optional<SiteId> landing_pad_for(SiteId id) override {
    const std::string name = names_[index_of(id)];
    if (!name.ends_with("try")) return std::nullopt;
    return site(name.substr(0, name.find('.')) + ".pad");
  }
  std::optional<SiteId> call_before(SiteId id) override {
    return names_[index_of(id)].find(".r") != std::string::npos ? std::optional(id) : std::nullopt;
  }
  bool starts_new_stack(SiteId /*site*/) override { return false; }
  bool is_rseq_abort(SiteId id) override { return names_[index_of(id)] == "abort"; }
  FunctionId stand_in_for(FunctionId stub) override { return stub; }
  std::optional<FunctionId> untraced_callee_before(SiteId /*site*/) override {
    return std::nullopt;
  }
  Departure departure_of(FunctionId function) override {
    return code_.functions[function].name == "throw" ? Departure::kThrows : Departure::kUnknown;
  }
  Unwinding unwinding_around(FunctionId /*function*/) override { return unwinding; }
  bool may_switch_stacks(FunctionId function) override {
    return code_.functions[function].name == "yield";
  }
  std::optional<uint32_t> frames_between(FunctionId caller, FunctionId callee, Ways ways) override {
    const std::string& from = code_.functions[caller].name;
    const std::string& to = code_.functions[callee].name;
    if (from == "leaf" || to == "main") return std::nullopt;
    if (from == "wrapper" && ways == Ways::kDirect) return std::nullopt;
    return direct_calls.contains({from, to}) ? 0 : 3;
  }

  std::vector<Transfer> transfers;
  std::set<std::pair<std::string, std::string>> direct_calls;  // The direct calls in the code.
  uint32_t insns = 0;                                          // The count of the next transfer.
  bool folds = true;
  Unwinding unwinding;
  // Counts from the last call of play().
  int looks_ahead = 0;
  size_t spans = 0;

 private:
  CodeTables code_;
  std::map<std::string, SiteId> sites_;
  std::map<std::string, FunctionId> functions_;
  std::vector<std::string> names_;
};

}  // namespace pt2calls
