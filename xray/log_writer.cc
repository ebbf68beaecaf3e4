#include "xray/log_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/error.h"

namespace pt2calls {
namespace {

constexpr uint64_t kNanosecondsPerSecond = 1'000'000'000;

xray::EntryKind entry_kind(RecordKind kind) {
  if (kind == RecordKind::kEnter) return xray::EntryKind::kEnter;
  return kind == RecordKind::kExit ? xray::EntryKind::kExit : xray::EntryKind::kTailExit;
}

}  // namespace

XrayLogWriter::XrayLogWriter(const TraceContext& context, Form form, OutputFile& log,
                             OutputFile* map)
    : context_(context), form_(form), log_(log), map_(map) {}

void XrayLogWriter::write_header() {
  if (form_ == Form::kBinary) {
    xray::FileHeader header{.ticks_per_second = kNanosecondsPerSecond};
    if (context_.simulated)
      std::string_view("simulated").copy(header.free_form.data(), header.free_form.size());
    log_.write(raw_bytes(header));
    return;
  }
  // llvm-xray's YAML reader takes only version 1.
  log_.write(fmt::format(
      "---\n{}header: {{version: 1, type: 0, constant-tsc: true, nonstop-tsc: true, "
      "cycle-frequency: {}}}\nrecords:\n",
      context_.simulated ? fmt::format("# {}\n", kSimulatedNotice) : "", kNanosecondsPerSecond));
}

uint32_t XrayLogWriter::id_of(FunctionId function) {
  uint32_t& id = ids_[function];
  if (id == 0) [[unlikely]] {
    functions_.push_back(
        {context_.code.functions[function].name, context_.module_of(function).name});
    id = static_cast<uint32_t>(functions_.size());
  }
  return id;
}

uint64_t XrayLogWriter::time_of(const Moment& moment) {
  // llvm-xray works in doubles, which would round away nanoseconds after 104 days of uptime.
  constexpr uint64_t kLargestExact = uint64_t{1} << 52;
  const uint64_t time = context_.reading_at(moment);
  if (!time_origin_) time_origin_ = time < kLargestExact ? 0 : time;
  return time - *time_origin_;
}

void XrayLogWriter::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    if (record.kind == RecordKind::kEnter || record.is_exit())
      write(record, entry_kind(record.kind), id_of(record.function));
  }
}

void XrayLogWriter::write(const Record& record, xray::EntryKind kind, uint32_t id) {
  if (!time_origin_) [[unlikely]]
    write_header();
  const Thread& thread = context_.thread(record.moment.thread);
  const int32_t cpu = std::max(record.moment.cpu, 0);
  const xray::FunctionRecord entry{.cpu = static_cast<uint8_t>(cpu),
                                   .kind = kind,
                                   .function = static_cast<int32_t>(id),
                                   .time = time_of(record.moment),
                                   .tid = thread.tid,
                                   .pid = thread.pid};
  if (form_ == Form::kBinary) {
    log_.write(raw_bytes(entry));
  } else {
    write_yaml(entry, cpu, record.function);
  }
}

void XrayLogWriter::write_yaml(const xray::FunctionRecord& record, int32_t cpu,
                               FunctionId function) {
  std::string& name = yaml_names_[function];
  if (name.empty()) name = name_for_xray(context_.code.functions[function].name);
  static constexpr std::array<std::string_view, 3> kKinds{"enter", "exit", "tail-exit"};
  log_.write(fmt::format(
      FMT_COMPILE("  - {{type: 0, func-id: {}, function: \"{}\", cpu: {}, thread: {}, process: {}, "
                  "kind: function-{}, tsc: {}}}\n"),
      record.function, name, cpu, record.tid, record.pid, kKinds[index_of(record.kind)],
      record.time));
}

void XrayLogWriter::finish() {
  if (!time_origin_) {
    throw Error(
        "{}: not written, because no call could be decoded and llvm-xray cannot read an "
        "empty log. 'pt2calls info' shows which files are missing.",
        log_.name());
  }
  if (form_ == Form::kYaml) log_.write("...\n");
  if (map_ != nullptr) write_names_map(functions_, *map_);
}

}  // namespace pt2calls
