#include "xray/log_records.h"

#include <gmock/gmock.h>

#include <span>
#include <vector>
namespace pt2calls::xray {
namespace {

TEST(LogRecords, TimeNeverWrapsAround) {
  struct Times final : RecordSink {
    void consume(std::span<const Record> records) override {
      for (const Record& record : records) seen.push_back(record.moment.time.value);
    }
    void finish() override {}
    std::vector<uint64_t> seen;
  } times;
  Log log{.ticks_per_second = 1};
  log.threads.push_back({1, 1, PagedVector<LogEvent>(log.pages)});
  log.threads[0].events.push_back({5, 1});
  log.threads[0].events.push_back({uint64_t{1} << 55, 1, 0, EntryKind::kExit});
  Symbolizer symbolizer({}, {});
  const ObjectTable none;
  IdNamer namer(log, [&](int32_t) -> const auto& { return none; }, symbolizer);
  LogRecords(log, namer, symbolizer).read(times);
  EXPECT_THAT(times.seen, ::testing::ElementsAre(5'000'000'000, 5'000'000'000, UINT64_MAX));
}

}  // namespace
}  // namespace pt2calls::xray
