#pragma once

#include <zstd.h>

#include <memory>
#include <vector>

#include "sideband/container.h"

namespace pt2calls {

// Unpacks `perf record -z`: all payloads are one zstd stream, and a record may straddle two.
class CompressedRecords {
 public:
  // Visits the records that `payload` completes. Throws ShortData if it is damaged.
  void add(Bytes payload, const Container::Visitor& visit);

 private:
  void visit_whole_records(const Container::Visitor& visit);

  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{nullptr, &ZSTD_freeDStream};
  std::vector<uint8_t> unpacked_;
};

}  // namespace pt2calls
