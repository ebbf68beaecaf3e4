#pragma once

#include <vector>

#include "base/output_file.h"
#include "model/record.h"
#include "xray/basic_format.h"
#include "xray/names_map.h"

namespace pt2calls {

// Writes records as a log that llvm-xray reads with no repair flag, and names their functions.
class XrayLogWriter final : public RecordSink, private TransferSink {
 public:
  enum class Form : uint8_t { kBinary, kYaml };

  // `map` may be null.
  XrayLogWriter(const TraceContext& context, Form form, OutputFile& log, OutputFile* map);

  void consume(std::span<const Record> records) override;
  void finish() override;
  [[nodiscard]] TransferSink* sink_for_spans() override;

  // Used instead of consume() by a caller that has its own function ids.
  void write(const Record& record, xray::EntryKind kind, uint32_t id);

 private:
  struct Lane {
    int32_t tid = 0;
    int32_t pid = 0;
    FunctionId function{};  // Where the thread is, while it is in a span.
  };

  void take(std::span<const Transfer> transfers, const Moment& base, PerfTime not_before) override;
  void take_interleaved(std::span<const SpanTransfer> transfers, PerfTime not_before) override;
  template <typename Item, typename Write>
  void write_in_place(std::span<const Item> items, const Write& write);
  char* write_entries(const Transfer& transfer, xray::FunctionRecord entry, FunctionId& current,
                      char* out);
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
  std::vector<Lane> lanes_;  // By thread.
  bool has_begun_ = false;
  uint64_t time_origin_ = 0;
};

}  // namespace pt2calls
