// An example for each stack rule, as a script of transfers.

#include <gmock/gmock.h>

#include "tests/support/script.h"

namespace pt2calls {
namespace {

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

TEST_F(Script, AFrameWhoseEndIsLostTooStaysBelowItsCallee) {
  start("main");
  call("eval", "main.r");
  insns += 1'000'000;
  call("apply", "eval.r");
  call("eval", "apply.r");
  for (int i = 0; i < 3; ++i) {
    insns += 1'000'000;
    gap();
    start("eval.x");
  }
  ret("apply.r");
  gap();
  start("eval.x");
  ret("main.r");
  EXPECT_EQ(records(),
            "+main:start +eval +apply +eval gap gap gap -eval? gap -apply:gap? -eval? -main:end?");
}

TEST_F(Script, ADeepRecursionDoesNotGrowDeeperWithEachGap) {
  constexpr int kDepth = 1500;
  for (const std::string cycle : {"f", "ffg"}) {
    SCOPED_TRACE(cycle);
    const auto at = [&](int depth) {
      return depth == 0 ? "main" : cycle.substr(depth % cycle.size(), 1);
    };
    transfers.clear();
    insns = 0;
    start("main");
    // Of every 401 steps down or up, the last two are lost.
    for (int step = 0, depth = 0; step < 40 * kDepth; ++step) {
      const bool descends = step % (2 * kDepth) < kDepth;
      const int caller = descends ? depth++ : --depth;
      const std::string return_site = at(caller) + ".r" + at(caller + 1);
      insns += 40;
      if (step % 401 < 399) descends ? call(at(depth), return_site) : ret(return_site);
      if (step % 401 == 399) gap();
      if (step % 401 == 400) start(at(depth) + ".x");
    }
    int depth = 0;
    int deepest = 0;
    int left_open = 0;
    play([&](const Record& record) {
      if (record.kind == RecordKind::kEnter) deepest = std::max(deepest, ++depth);
      depth -= record.is_exit() ? 1 : 0;
      left_open += record.is_exit() && record.via == ViaKind::kEnd ? 1 : 0;
    });
    EXPECT_EQ(left_open, 1);
    // A mutual recursion may gain frames within a round, but none may stay for the next round.
    EXPECT_NEAR(deepest, kDepth + 1, cycle.size() == 1 ? kDepth / 50.0 : kDepth / 2.0);
  }
}

TEST_F(Script, ALongjmpMayLandInAFrameOfARecursionThatWasNeverSeen) {
  start("f.x");
  call("longjmp", "f.r1");
  jump("f.r2");
  ret("main.r");
  EXPECT_EQ(records(), "+main:inferred +f:inferred +longjmp -longjmp:unwind -f?");
}

TEST_F(Script, CallsThatWereMissedAfterMissingCodeOpenWhereTheThreadIsFoundAgain) {
  start("main");
  call("a", "main.r");
  call("b", "a.r1");
  call("lib", "b.r");
  gap(GapKind::kMissingCode);
  start("d.x");
  call_and_return("work", "d.r");
  ret("c.r");
  ret("a.r2");
  EXPECT_EQ(records(),
            "+main:start +a +b +lib gap -lib:gap? -b:gap? +c:inferred? +d:inferred? +work -work "
            "-d? -c? -a:end? -main:end?");
}

TEST_F(Script, AFrameWhoseCallsCannotLeadToAFunctionIsNotItsCaller) {
  start("main");
  call("wrapper", "main.r");
  call("lib", "wrapper.r");
  gap(GapKind::kMissingCode);
  start("loop.x");
  EXPECT_EQ(records(),
            "+main:start +wrapper +lib gap -lib:gap? -wrapper:gap? +loop:inferred? -loop:end? "
            "-main:end?");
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

}  // namespace
}  // namespace pt2calls
