#pragma once

// XRay's basic mode: a header, then records, all of 32 bytes.

#include <array>
#include <cstdint>

namespace pt2calls::xray {

inline constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

struct FileHeader {
  uint16_t version = 3;
  uint16_t mode = 0;         // 1 is flight-data-recorder mode.
  uint32_t clock_flags = 3;  // The clock is constant and does not stop.
  uint64_t ticks_per_second = 0;
  std::array<char, 16> free_form{};
};

enum class EntryKind : uint8_t { kEnter, kExit, kTailExit, kEnterWithArgument };

struct FunctionRecord {
  uint16_t type = 0;  // 1 is an argument.
  uint8_t cpu = 0;
  EntryKind kind = EntryKind::kEnter;
  int32_t function = 0;
  uint64_t time = 0;
  int32_t tid = 0;
  int32_t pid = 0;
  uint64_t unused = 0;
};

static_assert(sizeof(FileHeader) == 32 && sizeof(FunctionRecord) == 32);

}  // namespace pt2calls::xray
