#pragma once

// Records as bytes. Nearly all are an enter in 8 bytes or an exit in 3, which begin alike:
//
//   3 bits of form, 1 of guess, 10 of nanoseconds and 10 of instructions since the last record
//
// An enter goes on with 18 bits of function and 22 of site. A larger step is stored wide, and any
// other record whole. An exit loses its function, which is that of its enter, and both lose the
// number of their stack.

#include <array>
#include <cstring>
#include <utility>

#include "model/record.h"

namespace pt2calls::browser::record_code {

enum class Form : uint8_t {
  kCall,
  kJump,
  kInlineEnter,
  kResume,
  kReturn,  // The exits begin here.
  kInlineExit,
  kTailExit,
  kOther,
};

// An enter or an exit, relative to the record before.
struct Step {
  uint32_t ns = 0;
  uint32_t insns = 0;
  FunctionId function{};
  SiteId site = kNoSite;
  Form form = Form::kCall;
  bool is_guess = false;
};

inline constexpr auto kMeanings =
    std::to_array<std::pair<RecordKind, ViaKind>>({{RecordKind::kEnter, ViaKind::kCall},
                                                   {RecordKind::kEnter, ViaKind::kJump},
                                                   {RecordKind::kEnter, ViaKind::kInline},
                                                   {RecordKind::kEnter, ViaKind::kResumed},
                                                   {RecordKind::kExit, ViaKind::kReturn},
                                                   {RecordKind::kExit, ViaKind::kInline},
                                                   {RecordKind::kTailExit, ViaKind::kJump}});
inline constexpr char kWhole = index_of(Form::kOther);
inline constexpr char kWide = kWhole | 8;
inline constexpr char kSpan = kWhole | 16;  // What follows is no record, and is left to the log.
inline constexpr unsigned kDeltaBits = 10;
inline constexpr unsigned kFunctionBits = 18;
inline constexpr unsigned kSiteBits = 22;
// Buffers need slack: a write may touch this many bytes, and a read always loads a whole word.
inline constexpr size_t kMostBytesOfStep = 1 + sizeof(Step);
inline constexpr size_t kMostBytes = 1 + sizeof(Record);

inline constexpr unsigned kViaBits = 5;
static_assert(kViaKinds <= 1U << kViaBits);
inline constexpr auto kForms = [] {
  std::array<Form, 256 << kViaBits> forms{};
  forms.fill(Form::kOther);
  for (uint8_t form = 0; const auto& [kind, via] : kMeanings)
    forms[index_of(kind) << kViaBits | index_of(via)] = Form{form++};
  return forms;
}();

// Each returns the end of what it wrote.
[[gnu::noinline]] inline char* write_wide(Step step, char* out) {
  *out = kWide;
  std::memcpy(out + 1, &step, sizeof step);
  return out + kMostBytesOfStep;
}

[[gnu::always_inline]] inline char* write(const Step& step, char* out) {
  const uint64_t form = index_of(step.form);
  const uint64_t function = index_of(step.function);
  const uint64_t site = static_cast<uint32_t>(index_of(step.site) + 1);  // kNoSite is 0.
  if (((step.ns | step.insns) >> kDeltaBits | function >> kFunctionBits | site >> kSiteBits) != 0)
      [[unlikely]]
    return write_wide({step.ns, step.insns, step.function, step.site, step.form, step.is_guess},
                      out);
  const uint64_t word = form | uint64_t{step.is_guess} << 3 | step.ns << 4 | step.insns << 14 |
                        function << 24 | site << (24 + kFunctionBits);
  std::memcpy(out, &word, sizeof word);
  return out + 8 - (5 * (form / index_of(Form::kReturn)));
}

inline char* write(const Record& record, const Moment& last, char* out) {
  const Form form = kForms[index_of(record.kind) << kViaBits | index_of(record.via)];
  const uint64_t ns = record.moment.time - last.time;
  const uint64_t insns = record.moment.insns - last.insns;
  if (form == Form::kOther || (ns | insns) > UINT32_MAX || record.moment.cpu != last.cpu ||
      record.moment.off_cpu_ns != last.off_cpu_ns || record.has_unknown_caller ||
      record.is_resolver) [[unlikely]] {
    *out = kWhole;
    std::memcpy(out + 1, &record, sizeof record);
    return out + kMostBytes;
  }
  return write({static_cast<uint32_t>(ns), static_cast<uint32_t>(insns), record.function,
                record.call_site, form, record.guess},
               out);
}

[[gnu::always_inline]] inline void take_step(const Step& step, Record& record) {
  record.moment.time.value += step.ns;
  record.moment.insns += step.insns;
  record.function = step.function;
  record.call_site = step.site;
  record.kind = kMeanings[index_of(step.form)].first;
  record.via = kMeanings[index_of(step.form)].second;
  record.guess = step.is_guess;
  record.has_unknown_caller = record.is_resolver = false;
}

// Turns the last record into the next, and returns the end of what it read.
[[gnu::always_inline]] inline const char* read(const char* in, Record& record) {
  uint64_t word = 0;
  std::memcpy(&word, in, sizeof word);
  const auto bits = [word](unsigned first, unsigned count) {
    return static_cast<uint32_t>(word >> first) & ((1U << count) - 1);
  };
  const auto form = static_cast<Form>(bits(0, 3));
  if (form == Form::kOther) [[unlikely]] {
    if (*in == kWhole) {
      std::memcpy(&record, in + 1, sizeof record);
      record.stack = {};
      return in + kMostBytes;
    }
    Step step;
    std::memcpy(&step, in + 1, sizeof step);
    take_step(step, record);
    return in + kMostBytesOfStep;
  }
  // Whether an enter or an exit comes next cannot be predicted, so this has no branch.
  const uint32_t if_enter = (index_of(form) / index_of(Form::kReturn)) - 1;
  take_step(
      {bits(4, kDeltaBits), bits(14, kDeltaBits), FunctionId{bits(24, kFunctionBits) & if_enter},
       SiteId{(bits(24 + kFunctionBits, kSiteBits) & if_enter) - 1}, form, bits(3, 1) != 0},
      record);
  return in + 3 + (5 & if_enter);
}

}  // namespace pt2calls::browser::record_code
