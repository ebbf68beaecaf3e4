#pragma once

#include <unistd.h>

#include <cstdlib>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "model/record.h"

namespace pt2calls {

// Each fuzzer defines this. It may throw Error, and nothing else.
void fuzz(Bytes input);

// A path at which `input` can be opened, until the next call.
inline std::string as_file(Bytes input) {
  static const Descriptor kFile = Descriptor::temporary();
  if (ftruncate(kFile.fd(), 0) != 0) std::abort();
  kFile.write_at(0, as_text(input));
  return fmt::format("/proc/self/fd/{}", kFile.fd());
}

// Aborts unless each thread's records nest and end, in time order.
class Checker final : public RecordSink {
 public:
  void consume(std::span<const Record> records) override {
    for (const Record& record : records) {
      if (record.moment.time < std::exchange(times_[record.moment.thread], record.moment.time))
        std::abort();
      std::vector<FunctionId>& open = stacks_[record.moment.thread];
      if (record.kind == RecordKind::kEnter) open.push_back(record.function);
      if (!record.is_exit()) continue;
      if (open.empty() || open.back() != record.function) std::abort();
      open.pop_back();
    }
  }

  void finish() override {
    for (const std::vector<FunctionId>& open : stacks_.values()) {
      if (!open.empty()) std::abort();
    }
  }

 private:
  PerId<ThreadId, std::vector<FunctionId>> stacks_;
  PerId<ThreadId, PerfTime> times_;
};

}  // namespace pt2calls

// NOLINTNEXTLINE(misc-definitions-in-headers, readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    pt2calls::fuzz({data, size});
  } catch (const pt2calls::Error&) {  // NOLINT(bugprone-empty-catch): a clear error is a pass.
  }
  return 0;
}
