#pragma once

#include <array>
#include <span>
#include <utility>

#include "model/record.h"

namespace pt2calls {

// Gathers records, and gives them to a sink in batches that fit the processor's first cache.
class RecordWriter {
 public:
  explicit RecordWriter(RecordSink& sink) : sink_(sink) {}

  void write(const Record& record) {
    room_for(1).front() = record;
    commit(1);
  }

  // Returns room for at least `count` records. Fill them in place, and then call commit().
  std::span<Record> room_for(size_t count) {
    if (written_ + count > records_.size()) flush();
    return std::span(records_).subspan(written_);
  }
  void commit(size_t count) { written_ += count; }

  void flush() {
    if (written_ > 0) sink_.consume(std::span(records_).first(std::exchange(written_, 0)));
  }

 private:
  RecordSink& sink_;
  std::array<Record, 256> records_;
  size_t written_ = 0;
};

}  // namespace pt2calls
