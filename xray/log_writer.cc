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

static_assert(index_of(RecordKind::kEnter) == index_of(xray::EntryKind::kEnter) &&
              index_of(RecordKind::kExit) == index_of(xray::EntryKind::kExit) &&
              index_of(RecordKind::kTailExit) == index_of(xray::EntryKind::kTailExit));

bool is_logged(const Record& record) { return record.kind <= RecordKind::kTailExit; }

xray::EntryKind entry_kind(const Record& record) {
  return static_cast<xray::EntryKind>(record.kind);
}

}  // namespace

XrayLogWriter::XrayLogWriter(const TraceContext& context, Form form, OutputFile& log,
                             OutputFile* map)
    : context_(context), form_(form), log_(log), map_(map) {}

void XrayLogWriter::write_header() {
  if (form_ == Form::kBinary) {
    xray::FileHeader header{.ticks_per_second = xray::kNanosecondsPerSecond};
    if (context_.simulated)
      std::string_view("simulated").copy(header.free_form.data(), header.free_form.size());
    log_.write(raw_bytes(header));
    return;
  }
  // llvm-xray's YAML reader takes only version 1.
  log_.write(
      fmt::format("---\n{}header: {{version: 1, type: 0, constant-tsc: true, nonstop-tsc: true, "
                  "cycle-frequency: {}}}\nrecords:\n",
                  context_.simulated ? fmt::format("# {}\n", kSimulatedNotice) : "",
                  xray::kNanosecondsPerSecond));
}

[[gnu::noinline]] uint32_t XrayLogWriter::add_function(FunctionId function) {
  functions_.push_back({context_.code.functions[function].name, context_.module_of(function).name});
  return ids_[function] = static_cast<uint32_t>(functions_.size());
}

inline uint32_t XrayLogWriter::id_of(FunctionId function) {
  const std::vector<uint32_t>& ids = ids_.values();
  const uint32_t id = index_of(function) < ids.size() ? ids[index_of(function)] : 0;
  return id != 0 ? id : add_function(function);
}

void XrayLogWriter::begin_at(const Moment& first) {
  // llvm-xray works in doubles, which would round away nanoseconds after 104 days of uptime.
  constexpr uint64_t kLargestExact = uint64_t{1} << 52;
  const uint64_t time = context_.reading_at(first);
  time_origin_ = time < kLargestExact ? 0 : time;
  has_begun_ = true;
  write_header();
}

inline xray::FunctionRecord XrayLogWriter::entry_for(const Moment& moment, xray::EntryKind kind,
                                                     uint32_t id) const {
  const Thread& thread = context_.thread(moment.thread);
  return {.cpu = static_cast<uint8_t>(std::max(moment.cpu, 0)),
          .kind = kind,
          .function = static_cast<int32_t>(id),
          .time = context_.reading_at(moment) - time_origin_,
          .tid = thread.tid,
          .pid = thread.pid};
}

void XrayLogWriter::consume(std::span<const Record> records) {
  if (form_ == Form::kYaml || !has_begun_) {
    for (const Record& record : records) {
      if (is_logged(record)) write(record, entry_kind(record), id_of(record.function));
    }
    return;
  }
  if (entries_.size() < records.size()) entries_.resize(records.size());
  xray::FunctionRecord* entry = entries_.data();
  for (const Record& record : records) {
    if (is_logged(record))
      *entry++ = entry_for(record.moment, entry_kind(record), id_of(record.function));
  }
  log_.write(
      {reinterpret_cast<const char*>(entries_.data()), reinterpret_cast<const char*>(entry)});
}

void XrayLogWriter::write(const Record& record, xray::EntryKind kind, uint32_t id) {
  if (!has_begun_) begin_at(record.moment);
  const xray::FunctionRecord entry = entry_for(record.moment, kind, id);
  if (form_ == Form::kBinary) {
    log_.write(raw_bytes(entry));
  } else {
    write_yaml(entry, std::max(record.moment.cpu, 0), record.function);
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
  if (!has_begun_) {
    throw Error(
        "{}: not written, because no call could be decoded and llvm-xray cannot read an "
        "empty log. 'pt2calls info' shows which files are missing.",
        log_.name());
  }
  if (form_ == Form::kYaml) log_.write("...\n");
  if (map_ != nullptr) write_names_map(functions_, *map_);
}

}  // namespace pt2calls
