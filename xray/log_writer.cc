#include "xray/log_writer.h"

#include <fmt/compile.h>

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

int32_t XrayLogWriter::id_of(FunctionId function) {
  int32_t& id = ids_[function];
  if (id == 0) [[unlikely]] {
    if (functions_.empty()) write_header();
    functions_.push_back(
        {context_.code.functions[function].name, context_.module_of(function).name});
    id = static_cast<int32_t>(functions_.size());
    if (form_ == Form::kYaml) yaml_names_.push_back(name_for_xray(functions_.back().name));
  }
  return id;
}

uint64_t XrayLogWriter::time_of(const Moment& moment) {
  // llvm-xray works in doubles, which would round away nanoseconds after 104 days of uptime.
  constexpr uint64_t kLargestExact = uint64_t{1} << 52;
  const uint64_t time = context_.has_time ? moment.time.value : moment.insns;
  if (!time_origin_) time_origin_ = time < kLargestExact ? 0 : time;
  return time - *time_origin_;
}

void XrayLogWriter::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    if (record.kind != RecordKind::kEnter && !record.is_exit()) continue;
    const Thread& thread = context_.thread(record.moment.thread);
    const int32_t cpu = std::max(record.moment.cpu, 0);
    const xray::FunctionRecord entry{.cpu = static_cast<uint8_t>(cpu),
                                     .kind = entry_kind(record.kind),
                                     .function = id_of(record.function),
                                     .time = time_of(record.moment),
                                     .tid = thread.tid,
                                     .pid = thread.pid};
    if (form_ == Form::kBinary) {
      log_.write(raw_bytes(entry));
    } else {
      write_yaml(entry, cpu);
    }
  }
}

void XrayLogWriter::write_yaml(const xray::FunctionRecord& record, int32_t cpu) {
  static constexpr std::array<std::string_view, 3> kKinds{"enter", "exit", "tail-exit"};
  log_.write(fmt::format(
      FMT_COMPILE("  - {{type: 0, func-id: {}, function: \"{}\", cpu: {}, thread: {}, process: {}, "
                  "kind: function-{}, tsc: {}}}\n"),
      record.function, yaml_names_[record.function - 1], cpu, record.tid, record.pid,
      kKinds[index_of(record.kind)], record.time));
}

void XrayLogWriter::finish() {
  if (functions_.empty()) {
    throw Error(
        "{}: not written, because no call could be decoded and llvm-xray cannot read an "
        "empty log. 'pt2calls info' shows which files are missing.",
        log_.name());
  }
  if (form_ == Form::kYaml) log_.write("...\n");
  if (map_ != nullptr) write_names_map(functions_, *map_);
}

}  // namespace pt2calls
