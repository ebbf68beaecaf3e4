#pragma once

// Records as bytes. Nearly all are an enter in 8 bytes or an exit in 3, which begin alike:
//
//   3 bits of form, 1 of guess, 10 of nanoseconds and 10 of instructions since the last record
//
// An enter goes on with 18 bits of function and 22 of site. Whatever does not fit is stored whole.
// An exit loses its function, which is that of its enter, and both lose the number of their stack.

#include <array>
#include <cstring>

#include "model/record.h"

namespace pt2calls::browser::record_code {

struct Form {
  RecordKind kind;
  ViaKind via;
};

// The enters come first.
inline constexpr auto kForms = std::to_array<Form>({{RecordKind::kEnter, ViaKind::kCall},
                                                    {RecordKind::kEnter, ViaKind::kJump},
                                                    {RecordKind::kEnter, ViaKind::kInline},
                                                    {RecordKind::kEnter, ViaKind::kResumed},
                                                    {RecordKind::kExit, ViaKind::kReturn},
                                                    {RecordKind::kExit, ViaKind::kInline},
                                                    {RecordKind::kTailExit, ViaKind::kJump}});
inline constexpr uint64_t kFirstExit = 4;
inline constexpr uint64_t kWhole = 7;
inline constexpr unsigned kStepBits = 10;
inline constexpr unsigned kFunctionBits = 18;
inline constexpr unsigned kSiteBits = 22;
// Both functions touch up to this many bytes, however few the record takes.
inline constexpr size_t kMostBytes = 1 + sizeof(Record);

inline constexpr unsigned kViaBits = 5;
static_assert(kViaKinds <= 1U << kViaBits);
inline constexpr auto kFormNumbers = [] {
  std::array<uint8_t, 256 << kViaBits> numbers{};
  numbers.fill(kWhole);
  for (uint8_t number = 0; const Form form : kForms)
    numbers[index_of(form.kind) << kViaBits | index_of(form.via)] = number++;
  return numbers;
}();

// Returns the end of what it wrote.
inline char* write(const Record& record, const Moment& last, char* out) {
  const uint64_t form = kFormNumbers[index_of(record.kind) << kViaBits | index_of(record.via)];
  const uint64_t ns = record.moment.time - last.time;
  const uint64_t insns = record.moment.insns - last.insns;
  const uint64_t function = index_of(record.function);
  const uint64_t site = static_cast<uint32_t>(index_of(record.call_site) + 1);  // kNoSite is 0.
  const uint64_t excess = (ns | insns) >> kStepBits | function >> kFunctionBits |
                          site >> kSiteBits | (record.moment.off_cpu_ns ^ last.off_cpu_ns) |
                          static_cast<uint32_t>(record.moment.cpu ^ last.cpu);
  if (excess != 0 || form == kWhole || record.has_unknown_caller || record.is_resolver)
      [[unlikely]] {
    *out = kWhole;
    std::memcpy(out + 1, &record, sizeof record);
    return out + kMostBytes;
  }
  const uint64_t word = form | uint64_t{record.guess} << 3 | ns << 4 | insns << 14 |
                        function << 24 | site << (24 + kFunctionBits);
  std::memcpy(out, &word, sizeof word);
  return out + (form < kFirstExit ? 8 : 3);
}

// Turns the last record into the next, and returns the end of what it read.
inline const char* read(const char* in, Record& record) {
  uint64_t word = 0;
  std::memcpy(&word, in, sizeof word);
  const auto bits = [word](unsigned first, unsigned count) {
    return static_cast<uint32_t>(word >> first) & ((1U << count) - 1);
  };
  const uint32_t form = bits(0, 3);
  if (form == kWhole) [[unlikely]] {
    std::memcpy(&record, in + 1, sizeof record);
    return in + kMostBytes;
  }
  const bool is_enter = form < kFirstExit;
  record.moment.time.value += bits(4, kStepBits);
  record.moment.insns += bits(14, kStepBits);
  record.function = FunctionId{is_enter ? bits(24, kFunctionBits) : 0};
  record.call_site = SiteId{(is_enter ? bits(24 + kFunctionBits, kSiteBits) : 0) - 1};
  record.kind = kForms[form].kind;
  record.via = kForms[form].via;
  record.guess = bits(3, 1) != 0;
  record.has_unknown_caller = record.is_resolver = false;
  record.stack = {};
  return in + (is_enter ? 8 : 3);
}

}  // namespace pt2calls::browser::record_code
