#pragma once

#include <vector>

#include "base/output_file.h"
#include "model/record.h"
#include "xray/basic_format.h"
#include "xray/names_map.h"

namespace pt2calls {

// Writes records as a log that llvm-xray reads with no repair flag, and names their functions.
class XrayLogWriter final : public RecordSink {
 public:
  enum class Form : uint8_t { kBinary, kYaml };

  // `map` may be null.
  XrayLogWriter(const TraceContext& context, Form form, OutputFile& log, OutputFile* map);

  void consume(std::span<const Record> records) override;
  void finish() override;

  // Used instead of consume() by a caller that has its own function ids.
  void write(const Record& record, xray::EntryKind kind, uint32_t id);

 private:
  uint32_t id_of(FunctionId function);
  uint32_t add_function(FunctionId function);
  void begin_at(const Moment& first);
  [[nodiscard]] xray::FunctionRecord entry_for(const Moment& moment, xray::EntryKind kind,
                                               uint32_t id) const;
  void write_header();
  void write_yaml(const xray::FunctionRecord& record, int32_t cpu, FunctionId function);

  const TraceContext& context_;
  Form form_;
  OutputFile& log_;
  OutputFile* map_;
  PerId<FunctionId, uint32_t> ids_;
  std::vector<NamedFunction> functions_;  // By id, from 1.
  PerId<FunctionId, std::string> yaml_names_;
  std::vector<xray::FunctionRecord> entries_;  // A batch, which is written at once.
  bool has_begun_ = false;
  uint64_t time_origin_ = 0;
};

}  // namespace pt2calls
