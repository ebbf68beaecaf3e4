#include "browser/track.h"

#include <gmock/gmock.h>

#include <tuple>

#include "symbolizer/symbolizer.h"

namespace pt2calls::browser {
namespace {

class TrackTest : public ::testing::Test {
 protected:
  using Seen = std::tuple<uint64_t, uint64_t, uint32_t>;  // Time, instructions and depth.

  static Record edge(RecordKind kind, uint64_t time, uint64_t insns, uint32_t function = 0) {
    return {.moment = {PerfTime{time}, insns},
            .function = FunctionId{function},
            .kind = kind,
            .via = kind == RecordKind::kEnter ? ViaKind::kCall : ViaKind::kReturn};
  }

  // The outlines of a range whose spans each call this function, from the time 90 to 130.
  SpanNotes outline_calls(FunctionId function, int spans) {
    range = {{.time = {90}, .insns = 3, .function = function, .kind = TransferKind::kCall},
             {.time = {130}, .insns = 9, .kind = TransferKind::kReturn}};
    const Span::Call call{0, 1, 1};
    for (; spans > 0; --spans) outliner.add({range.data(), 0, 2, {&call, 1}}, {&function, 1});
    return outliner.end_range();
  }

  void add_span(std::string_view packed, RangeId id, int32_t cpu, uint64_t start = 90) {
    SpanOutline outline;
    outline.unpack(packed);
    track.add({.id = {id},
               .start = {.time = {start}, .insns = 53, .cpu = cpu},
               .end = {.time = {130}, .insns = 59, .cpu = cpu},
               .transfers = 2},
              outline);
  }

  std::vector<Seen> finish_and_read() {
    track.finish();
    std::vector<Seen> seen;
    track.log().scan({}, kAnyPart, kAnyPart, [&](const LogEntry& entry) {
      seen.emplace_back(entry.record.moment.time.value, entry.record.moment.insns, entry.depth);
      if (entry.record.kind == RecordKind::kEnter)
        entered.push_back(index_of(entry.record.function));
      return true;
    });
    return seen;
  }

  Symbolizer symbolizer{{}, {}};
  TraceContext context{.code = symbolizer.tables(), .notes = symbolizer, .has_time = true};
  std::vector<Transfer> range;
  int decodes = 0;
  LogStore store{Spool(0), context, true, [this](RangeId) {
                   ++decodes;
                   return std::make_shared<const TransferList>(range);
                 }};
  Track track{store};
  SpanOutliner outliner{context, Outlines::kOfNestedTailCalls};
  std::vector<uint32_t> entered;
};

TEST_F(TrackTest, KeepsStepsAndIdsThatAreTooLargeForTheShortCode) {
  constexpr uint64_t kFar = uint64_t{1} << 40;
  track.add(std::vector{edge(RecordKind::kEnter, 5, 1, (1 << 18) - 1),
                        edge(RecordKind::kEnter, 1028, 1024, 1 << 18),
                        edge(RecordKind::kExit, 2052, 1025), edge(RecordKind::kExit, kFar, kFar)});
  EXPECT_THAT(finish_and_read(), ::testing::ElementsAre(Seen{5, 1, 1}, Seen{1028, 1024, 2},
                                                        Seen{2052, 1025, 2}, Seen{kFar, kFar, 1}));
  EXPECT_THAT(entered, ::testing::ElementsAre((1 << 18) - 1, 1 << 18));
}

TEST_F(TrackTest, MovesASpanThatBeginsBeforeTheLastRecord) {
  const SpanNotes outlines = outline_calls(FunctionId{1}, 1);
  track.add(std::vector{edge(RecordKind::kEnter, 100, 50)});
  add_span(outlines.of(0), RangeId{0}, 0, 100);
  track.add(std::vector{edge(RecordKind::kExit, 140, 60)});
  EXPECT_THAT(finish_and_read(), ::testing::ElementsAre(Seen{100, 50, 1}, Seen{100, 53, 2},
                                                        Seen{130, 59, 2}, Seen{140, 60, 1}));
}

TEST_F(TrackTest, DecodesARangeOnceForAllItsSpansInAChunk) {
  const SpanNotes outlines = outline_calls(FunctionId{1}, 3);
  for (uint32_t span = 0; span < 3; ++span) add_span(outlines.of(span), RangeId{0}, 0);
  EXPECT_EQ(finish_and_read().size(), 6);
  EXPECT_EQ(decodes, 1);
}

// The second outline of the range does not name the function again.
TEST_F(TrackTest, KnowsWhatAChunkEntersAfterTheThreadHasComeBackToARange) {
  const SpanNotes home = outline_calls(FunctionId{1}, 2);
  add_span(home.of(0), RangeId{0}, 0);
  for (uint32_t away = 1; away <= 4; ++away)
    add_span(outline_calls(FunctionId{2}, 1).of(0), RangeId{away}, 1);
  add_span(home.of(1), RangeId{0}, 0);
  track.finish();
  ASSERT_EQ(track.log().chunks().size(), 2);
  EXPECT_THAT(track.log().chunks().back().entered,
              ::testing::ElementsAre(FunctionId{1}, FunctionId{2}));
}

}  // namespace
}  // namespace pt2calls::browser
