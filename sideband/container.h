#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "model/units.h"
#include "sideband/perf_format.h"

namespace pt2calls {

struct PerfRecord {
  uint32_t type = 0;
  uint16_t misc = 0;
  Bytes body;  // After the record's header. Valid only during the visit.
  // The trace that follows an AUXTRACE record, as far as the file holds it.
  FileOffset payload_offset;
  uint64_t payload_size = 0;
};

struct EventAttr {
  perf_event_attr attr{};
  std::vector<uint64_t> ids;
};

// The outer layer of perf.data. It hides whether the file was piped or compressed.
class Container {
 public:
  using Visitor = std::function<void(const PerfRecord&)>;

  // Throws if the file is not perf.data.
  explicit Container(const MappedFile& file);

  // Visits the records in file order, as far as they can be read.
  void read_records(const Visitor& visit);

  // A piped file declares these among its records, before those that need them.
  [[nodiscard]] const std::vector<EventAttr>& attrs() const { return attrs_; }
  [[nodiscard]] Bytes feature(perf::Feature feature) const;

  // What is wrong with the file, as sentences for the user.
  [[nodiscard]] const std::vector<std::string>& damage() const { return damage_; }
  [[nodiscard]] bool ends_early() const { return ends_early_; }

 private:
  void read_file_header();
  void read_features(const perf::FileHeader& header);
  void add_attr(Bytes attr, Bytes ids);
  uint64_t read_record(uint64_t offset, const Visitor& visit);
  void note_early_end(std::string sentence);

  const MappedFile& file_;
  uint64_t data_begin_ = perf::kPipeHeaderSize;
  uint64_t data_end_ = 0;
  std::vector<EventAttr> attrs_;
  std::map<uint64_t, Bytes> features_;
  std::vector<std::string> damage_;
  bool ends_early_ = false;
};

}  // namespace pt2calls
