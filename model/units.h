#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <utility>

namespace pt2calls {

inline constexpr uint64_t kPageBytes = 4096;

// A position on one scale. Positions on different scales do not mix; distances are plain numbers.
template <typename Scale>
struct Position {
  uint64_t value = 0;

  static constexpr Position max() { return {std::numeric_limits<uint64_t>::max()}; }

  friend constexpr bool operator==(Position, Position) = default;
  friend constexpr auto operator<=>(Position a, Position b) { return a.value <=> b.value; }
  friend constexpr Position operator+(Position a, uint64_t step) { return {a.value + step}; }
  friend constexpr Position operator-(Position a, uint64_t step) { return {a.value - step}; }
  friend constexpr uint64_t operator-(Position a, Position b) { return a.value - b.value; }

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, Position position) {
    return Hash::combine(std::move(hash), position.value);
  }
};

using Address = Position<struct InProcess>;     // In a running process.
using LinkAddress = Position<struct AsLinked>;  // As the linker laid the file out.
using FileOffset = Position<struct InFile>;
using Tsc = Position<struct TimeStampCounter>;  // The processor's clock, in ticks.
using PerfTime = Position<struct PerfClock>;    // perf's clock, in nanoseconds.

// The kernel has the upper half of the addresses. Its code is read from memory, so its link
// addresses are those at which it ran.
template <typename Scale>
constexpr bool is_in_kernel(Position<Scale> address) {
  return static_cast<int64_t>(address.value) < 0;
}

// Indexes of the tables. Function and site ids depend on the order in which workers happen to meet
// the code, so no output may show or sort by them.
enum class ModuleId : uint32_t {};
enum class FunctionId : uint32_t {};
enum class SiteId : uint32_t {};
enum class ThreadId : uint32_t {};
enum class InlinedCallId : uint32_t {};
// A piece of a stream that a worker decodes by itself. They are numbered stream by stream.
enum class RangeId : uint32_t {};
// A module as one process has it in memory, from one loading or rewriting of its code to the next.
enum class CodeVersionId : uint32_t {};

inline constexpr SiteId kNoSite{std::numeric_limits<uint32_t>::max()};
inline constexpr RangeId kNoRange{std::numeric_limits<uint32_t>::max()};
inline constexpr InlinedCallId kNotInlined{std::numeric_limits<uint32_t>::max()};
inline constexpr int32_t kNoCpu = -1;

template <typename Id>
constexpr uint32_t index_of(Id id) {
  return static_cast<uint32_t>(id);
}

}  // namespace pt2calls
