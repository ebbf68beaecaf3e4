#include "xray/log.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "base/error.h"

namespace pt2calls::xray {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

template <typename... Fields>
std::string bytes_of(const Fields&... fields) {
  return (std::string(raw_bytes(fields)) + ...);
}

template <typename... Fields>
std::string metadata(uint8_t kind, const Fields&... fields) {
  std::string record = bytes_of(static_cast<uint8_t>(kind << 1 | 1), fields...);
  record.resize(16, '\xaa');
  return record;
}

std::string function(uint32_t id, EntryKind kind, uint32_t delta) {
  return bytes_of(id << 4 | static_cast<uint32_t>(kind) << 1, delta);
}

// A buffer of thread 7, which starts at `ticks`.
std::string buffer(uint16_t version, uint64_t ticks, const std::string& body) {
  const std::string records = metadata(0, 7) + metadata(4) + (version >= 3 ? metadata(9, 5) : "") +
                              metadata(2, uint16_t{3}, ticks) + body;
  if (version > 1) return metadata(7, uint64_t{records.size()}) + records;
  std::string padded = records + metadata(1);
  padded.resize(256, '\xaa');
  return padded;
}

std::string fdr_header(uint16_t version) {
  return bytes_of(version, uint16_t{1}, 3, uint64_t{1000}, uint64_t{256}, uint64_t{0});
}

Log read_all(const std::vector<std::string>& files) {
  std::vector<std::string> paths;
  const std::shared_ptr<void> removal(nullptr, [&](void*) {
    for (const std::string& path : paths) unlink(path.c_str());
  });
  for (const std::string& bytes : files) {
    paths.push_back(fmt::format("{}log.{}.{}", ::testing::TempDir(), getpid(), paths.size()));
    std::ofstream(paths.back(), std::ios::binary) << bytes;
  }
  return read_logs(paths);
}

Log read(const std::string& bytes) { return read_all({bytes}); }

TEST(FdrLog, EveryVersionIsReadWithItsEventsAndArgumentsSkipped) {
  for (uint16_t version = 1; version <= 5; ++version) {
    const std::string event = version == 5 ? metadata(5, 3, 10) + "abc" + metadata(8, 1, 10) + "d"
                                           : metadata(5, 3, uint64_t{1}) + "abc";
    const Log log =
        read(fdr_header(version) +
             buffer(version, 100,
                    function(1, EntryKind::kEnterWithArgument, 0) + metadata(6) + event +
                        function(1, EntryKind::kTailExit, 5)) +
             buffer(version, 200, metadata(3, uint64_t{900}) + function(2, EntryKind::kExit, 1)));
    ASSERT_EQ(log.threads.size(), 1) << version;
    EXPECT_EQ(log.threads[0].tid, 7);
    EXPECT_EQ(log.threads[0].pid, version >= 3 ? 5 : 0);
    EXPECT_THAT(log.threads[0].events,
                ElementsAre(LogEvent{100, 1, 3, EntryKind::kEnter},
                            LogEvent{version == 5 ? 125U : 105U, 1, 3, EntryKind::kTailExit},
                            LogEvent{901, 2, 3, EntryKind::kExit}));
  }
}

TEST(FdrLog, BuffersAreSortedAndRepeatsDropped) {
  const auto one = [](uint64_t ticks) {
    return buffer(5, ticks, function(1, EntryKind::kEnter, 0) + function(1, EntryKind::kExit, 1));
  };
  const Log log = read(fdr_header(5) + one(300) + one(100) + one(200) + one(200));
  std::vector<uint64_t> times;
  for (const LogEvent event : log.threads.at(0).events) times.push_back(event.ticks);
  EXPECT_THAT(times, ElementsAre(100, 101, 200, 201, 300, 301));
  EXPECT_EQ(log.duplicates, 2);
}

TEST(BasicLog, OnlyVersionThreeHasPids) {
  for (uint16_t version = 1; version <= 3; ++version) {
    const Log log = read(bytes_of(FileHeader{.version = version},
                                  FunctionRecord{.function = 1, .tid = 7, .pid = 5},
                                  FunctionRecord{.type = 1}));
    EXPECT_EQ(log.threads.at(0).pid, version == 3 ? 5 : 0);
    EXPECT_EQ(log.threads.at(0).events.size(), 1);
  }
}

TEST(YamlLog, BlockAndFlowStylesAreTheSame) {
  const Log log = read(
      "\xef\xbb\xbf---\r\nheader:\r\n  cycle-frequency: 10\r\nrecords:\r\n"
      "  - { func-id: -2147483647, args: [ 1, 2 ], thread: 7, kind: function-enter-arg, tsc: 1 "
      "}\r\n"
      "  - { func-id: 0, thread: 7, kind: custom-event, tsc: 2, data: 'x: }' }\r\n"
      "  - func-id: 1\r\n    thread: 7\r\n    kind: function-exit\r\n    tsc: 3\r\n");
  EXPECT_EQ(log.ticks_per_second, 10);
  EXPECT_THAT(log.threads.at(0).events, ElementsAre(LogEvent{1, 0x80000001, 0, EntryKind::kEnter},
                                                    LogEvent{3, 1, 0, EntryKind::kExit}));
}

TEST(SeveralLogs, KeepTheirTimesIfTheirClocksHaveDifferentRates) {
  const auto enter_after_three_seconds = [](int32_t thread, uint64_t rate) {
    return fmt::format(
        "header:\n  cycle-frequency: {}\nrecords:\n"
        "  - {{ func-id: 1, thread: {}, kind: function-enter, tsc: {} }}\n",
        rate, thread, 3 * rate);
  };
  const Log log = read_all({enter_after_three_seconds(7, 1000), enter_after_three_seconds(8, 50)});
  ASSERT_EQ(log.threads.size(), 2);
  for (const LogThread& thread : log.threads)
    EXPECT_EQ(thread.events.front().ticks, 3 * log.ticks_in_second());
}

TEST(DamagedLog, GetsItsCauseAndItsByte) {
  const std::string whole =
      fdr_header(5) +
      buffer(5, 1, function(1, EntryKind::kEnter, 0) + function(1, EntryKind::kExit, 0));
  for (const auto& [bytes, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "at byte 0: the file is empty"},
           {whole.substr(0, 20), "at byte 20: the file ends inside its header"},
           {whole.substr(0, 123), "at byte 120: the file ends inside this record"},
           {whole.substr(0, 120), "its last buffer goes on to byte 128"},
           {whole + metadata(40), "at byte 128: metadata of kind 40"},
           {whole + function(1, EntryKind::kEnter, 0),
            "at byte 128: a function record lies outside any buffer"},
           {fdr_header(6), "its version is 6"},
           {bytes_of(FileHeader{}, FunctionRecord{.type = 9}),
            "at byte 32: no record has the type 9"},
           {"records:\n- {func-id: x}", "line 2: 'x' is no whole number"},
           {"records:\n- {func-id: 1", "bad YAML"},
       }) {
    EXPECT_THAT([&] { read(bytes); }, ThrowsMessage<Error>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace pt2calls::xray
