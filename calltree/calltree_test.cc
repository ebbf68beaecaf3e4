#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "calltree/fold.h"
#include "calltree/join.h"

namespace pt2calls {
namespace {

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
      folder_->fold({}, transfers, 0, {static_cast<RangeId>(next_), range.residue});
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
  // one, and "?" for a guess. The exits at the end of the trace are left out unless they are
  // guesses.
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
      if (record.guess) text += "?";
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
  std::optional<uint32_t> frames_between(FunctionId caller, FunctionId callee) override {
    const std::string& from = code_.functions[caller].name;
    const std::string& to = code_.functions[callee].name;
    if (from == "leaf" || to == "main") return std::nullopt;
    return direct_calls.contains({from, to}) ? 0 : 3;
  }

  std::vector<Transfer> transfers;
  std::set<std::pair<std::string, std::string>> direct_calls;  // The direct calls in the code.
  uint32_t insns = 0;                                          // The count of the next transfer.
  bool folds = true;
  // Counts from the last call of play().
  int looks_ahead = 0;
  size_t spans = 0;

 private:
  CodeTables code_;
  std::map<std::string, SiteId> sites_;
  std::map<std::string, FunctionId> functions_;
  std::vector<std::string> names_;
};

TEST_F(Script, APlainTraceIsFoldedAndNeedsNoLookAhead) {
  start("main");
  call("a", "main.r1");
  jump("b");
  ret("main.r1");
  EXPECT_EQ(records(), "+main:start +a ~a +b -b");
  EXPECT_EQ(looks_ahead, 0);
  EXPECT_EQ(spans, 1);
}

TEST_F(Script, CallersThatReturnsRevealOpenAtTheStart) {
  start("c.x");
  ret("b.r1");
  call_and_return("d", "b.r2");
  ret("a.r1");
  EXPECT_EQ(records(), "+a:inferred +b:inferred +c:inferred -c +d -d -b");
  EXPECT_EQ(looks_ahead, 1);
}

TEST_F(Script, AnExceptionPassesFramesOfTheSameFunctionThatDoNotCatch) {
  start("main");
  call("f", "main.r");
  call("f", "f.rtry");
  call("unwinder", "f.r");
  jump("f.pad");
  ret("main.r");
  EXPECT_EQ(records(), "+main:start +f +f +unwinder -unwinder:unwind -f:unwind -f");
}

TEST_F(Script, AnExceptionCanLandInAFrameThatOpenedBeforeTheTrace) {
  start("thrower.x");
  call("unwinder", "thrower.r");
  jump("catcher.pad");
  EXPECT_EQ(records(),
            "+catcher:inferred +thrower:inferred? +unwinder -unwinder:unwind -thrower:unwind?");
}

TEST_F(Script, ManyLongjmpsInANestedProtectedCallAreSettledTogether) {
  const auto protect = [&](const std::string& returns_to) {
    call("protect", returns_to);
    call_and_return("setjmp", "protect.rset");
    call("body", "protect.rbody");
  };
  start("main");
  protect("main.r");
  protect("body.r");
  for (int i = 0; i < 3; ++i) {
    protect("body.r");
    call("longjmp", "body.rjump");
    jump("protect.rset");
    ret("body.r");
  }
  for (const char* outwards : {"protect.rbody", "body.r", "protect.rbody", "main.r"}) ret(outwards);
  const std::string text = records();
  EXPECT_THAT(text,
              ::testing::EndsWith(
                  "+longjmp -longjmp:unwind -body:unwind -protect -body -protect -body -protect"));
  EXPECT_EQ(text.find('?'), std::string::npos);
}

TEST_F(Script, ASignalOnTheHeelsOfAnotherReturnsToTheSamePlace) {
  start("main");
  stop(TransferKind::kInterrupt, "main.x");
  for (const char* handler : {"first", "second"}) {
    start(handler);
    ret("restorer");
    stop(TransferKind::kStop, "restorer.end");
  }
  start("main.x");
  call("f", "main.r");
  EXPECT_EQ(records(), "+main:start +first:signal -first +second:signal -second +f");
}

TEST_F(Script, AHandlerMaySkipTheRestOfAFunction) {
  start("main");
  call("f", "main.r");
  stop(TransferKind::kInterrupt, "f.x");
  start("handler");
  ret("restorer");
  stop(TransferKind::kStop, "restorer.end");
  start("main.r");
  EXPECT_EQ(records(), "+main:start +f +handler:signal -handler -f:unwind");
}

TEST_F(Script, ATraceCanStartInsideAHandler) {
  start("handler.x");
  ret("restorer");
  stop(TransferKind::kStop, "restorer.end");
  start("f.x");
  ret("g.r");
  EXPECT_EQ(records(), "+g:inferred +f:inferred +handler:inferred -handler -f");
}

TEST_F(Script, FibersThatNothingTellsApartAreGuessesBelowWhatTheyShare) {
  start("main");
  for (const std::string fiber : {"a", "b"}) {
    call("swap", "main.r");
    ret(fiber);
    call("yield", fiber + ".r");
    call("swap", "yield.r");
    ret("main.r");
  }
  call("swap", "main.r");
  ret("yield.r");
  call("swap", "yield.r2");
  ret("yield.r");
  const std::string text = records();
  EXPECT_THAT(
      text, ::testing::HasSubstr("-main:suspend +a:resumed? +yield:resumed? +swap:resumed -swap"));
  EXPECT_THAT(text,
              ::testing::HasSubstr("-a:suspend? +b:resumed? +yield:resumed? +swap:resumed -swap"));
}

TEST_F(Script, AnAbortUndoesTheCallsAndReturnsOfItsTransaction) {
  start("main");
  call("lock", "main.r1");
  stop(TransferKind::kTsxBegin, "lock.in");
  start("lock.in");
  ret("main.r1");
  call("work", "main.r2");
  stop(TransferKind::kTsxAbort, "work.x");
  start("lock.fallback");
  ret("main.r1");
  EXPECT_EQ(records(), "+main:start +lock -lock +work -work:unwind +lock:resumed -lock");
}

TEST_F(Script, AGapRejoinsWhereLaterReturnsMatch) {
  start("main");
  call("a", "main.r");
  call("b", "a.r1");
  gap();
  start("c.x");
  ret("a.r2");
  ret("main.r");
  EXPECT_EQ(records(), "+main:start +a +b gap -b:gap +c:inferred -c -a? -main:end?");
}

TEST_F(Script, WithNoReturnToMatchTheCodeSaysWhichFrameMadeTheCall) {
  direct_calls = {{"a", "d"}};
  start("main");
  call("a", "main.r");
  call("b", "a.r");
  call("leaf", "b.r");
  gap();
  start("c.x");
  ret("d.r");
  EXPECT_EQ(records(),
            "+main:start +a +b +leaf gap -leaf:gap -b:gap +d:inferred? +c:inferred -c -d:end? "
            "-a:end? -main:end?");
}

TEST_F(Script, OuterFramesOutlastAnyNumberOfGaps) {
  start("main");
  call("a", "main.r");
  for (int i = 0; i < 100; ++i) {
    gap();
    start("leaf.x");
  }
  const std::string text = records();
  EXPECT_THAT(text, ::testing::EndsWith("gap -leaf:end? -a:end? -main:end?"));
  EXPECT_EQ(text.find(":gap"), std::string::npos);
}

TEST_F(Script, AFrameThatOpenedInAGapIsFoundByAReturnManyGapsLater) {
  start("main");
  call("a", "main.r1");
  gap();
  start("c.x");
  gap();
  start("c.x");
  gap();
  start("c.x");
  ret("b.r");
  ret("main.r2");
  EXPECT_EQ(records(),
            "+main:start +a gap -a:gap +b:inferred? +c:inferred gap gap -c? -b? -main:end?");
}

TEST_F(Script, CallersThatOnlyALaterGapRevealsOpenAtTheStart) {
  start("c.x");
  insns += 1'000'000;
  gap();
  start("c.x");
  insns += 1'000'000;
  ret("b.r");
  EXPECT_EQ(records(), "+b:inferred? +c:inferred gap -c? -b:end?");
}

TEST_F(Script, InARecursionAYoungFrameEndsInAGapAndAnOldOneOutlastsIt) {
  const auto with_inner_frame_aged = [&](uint32_t age) {
    transfers.clear();
    insns = 0;
    start("main");
    call("eval", "main.r");
    insns = 50'000'000;
    call("apply", "eval.r");
    call("eval", "apply.r");
    insns += age;
    gap();
    start("eval.x");
    insns += 50'000'000;
    call("exit", "eval.r2");
    return records();
  };
  EXPECT_THAT(with_inner_frame_aged(100), ::testing::HasSubstr("gap -eval:gap -apply:gap +exit"));
  EXPECT_THAT(with_inner_frame_aged(10'000'000), ::testing::HasSubstr("gap +exit"));
}

TEST_F(Script, AReturnElsewhereAfterASystemCallShowsAPause) {
  start("main");
  call("parse", "main.r1");
  call("leaf", "parse.r");
  stop(TransferKind::kStop, "leaf.x");
  transfers.back().from = site("leaf.call");
  start("leaf.x");
  ret("reply.r");
  ret("main.r2");
  EXPECT_EQ(records(),
            "+main:start +parse +leaf gap -leaf:gap -parse:gap +reply:inferred -reply -main:end?");
}

TEST_F(Script, AnAbortedRestartableSequenceIsNoSignal) {
  start("main");
  call("f", "main.r");
  stop(TransferKind::kInterrupt, "f.x");
  start("abort");
  transfers.push_back(transfer(TransferKind::kJump, "f.retry"));
  ret("main.r");
  EXPECT_EQ(records(), "+main:start +f -f");
}

TEST_F(Script, RecursionAMillionDeep) {
  constexpr size_t kDepth = 1'000'000;
  start("f.x");
  const Transfer down = transfer(TransferKind::kCall, "f", "f.r");
  const Transfer up = transfer(TransferKind::kReturn, "f.r");
  transfers.insert(transfers.end(), kDepth, down);
  transfers.insert(transfers.end(), 2 * kDepth, up);
  size_t depth = 0;
  size_t deepest = 0;
  play([&](const Record& record) {
    if (record.kind == RecordKind::kEnter) deepest = std::max(deepest, ++depth);
    if (record.is_exit()) --depth;
  });
  EXPECT_EQ(deepest, (2 * kDepth) + 1);
  EXPECT_EQ(depth, 0);
}

TEST_F(Script, TenMillionTailCallsStayAtOneDepth) {
  start("main");
  call("ping", "main.r");
  std::vector<Transfer> round;
  for (int i = 0; i < 5'000; ++i) {
    round.push_back(transfer(TransferKind::kJump, "pong"));
    round.push_back(transfer(TransferKind::kJump, "ping"));
  }
  uint64_t enters = 0;
  uint64_t tail_exits = 0;
  play(
      [&](const Record& record) {
        enters += record.kind == RecordKind::kEnter ? 1 : 0;
        tail_exits += record.kind == RecordKind::kTailExit ? 1 : 0;
      },
      round, 1'000);
  EXPECT_EQ(tail_exits, 10'000'000);
  EXPECT_EQ(enters, tail_exits + 2);
}

// The stack rules, given every transfer, are the reference for what a span means.
TEST_F(Script, FoldingChangesNoRecord) {
  const std::vector<std::string> functions{"f", "g",      "h",       "f",   "g",
                                           "h", "setjmp", "longjmp", "swap"};
  std::mt19937 random(2);
  size_t all_spans = 0;
  for (int round = 0; round < 1000; ++round) {
    transfers.clear();
    std::string here = "main";
    std::vector<std::string> return_sites;
    start(here);
    while (transfers.size() < 80) {
      const std::string& other = functions[random() % functions.size()];
      const auto choice = random() % 40;
      std::string target = other;
      if (choice < 17 || return_sites.empty()) {
        call(target, return_sites.emplace_back(here + (random() % 2 == 0 ? ".r" : ".rtry")));
      } else if (choice < 34) {
        ret(target = return_sites.back());
        return_sites.pop_back();
      } else if (choice < 39) {
        // The decoder reports only the jumps that leave a function.
        if (other == here) continue;
        jump(target += choice == 38 ? ".pad" : "");
      } else {
        gap();
        start(target += ".x");
      }
      here = target.substr(0, target.find('.'));
    }
    folds = false;
    const std::string expected = records();
    folds = true;
    ASSERT_EQ(records(), expected) << "round " << round;
    all_spans += spans;
  }
  EXPECT_GT(all_spans, 3000);
}

TEST_F(Script, AnyTransfersAtAllGiveBalancedRecords) {
  const std::vector<std::string> places{"main",  "main.r", "f",       "f.r",    "f.rtry",
                                        "f.pad", "g",      "g.r",     "setjmp", "longjmp",
                                        "swap",  "swap.x", "restorer"};
  std::mt19937 random(1);
  const auto any_place = [&] { return places[random() % places.size()]; };
  for (int round = 0; round < 3000; ++round) {
    transfers.clear();
    while (transfers.size() < 60) {
      const auto kind = static_cast<TransferKind>(random() % 3 == 0 ? random() % 18 : random() % 4);
      transfers.push_back(transfer(kind, any_place(), any_place()));
    }
    std::vector<FunctionId> stack;
    bool is_balanced = true;
    play([&](const Record& record) {
      if (record.kind == RecordKind::kEnter) stack.push_back(record.function);
      if (!record.is_exit()) return;
      is_balanced = is_balanced && !stack.empty() && stack.back() == record.function;
      if (is_balanced) stack.pop_back();
    });
    ASSERT_TRUE(is_balanced && stack.empty()) << "round " << round;
  }
}

}  // namespace
}  // namespace pt2calls
