#include "xray/log_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.h"
#include "base/error.h"

namespace pt2calls {
namespace {

static_assert(index_of(RecordKind::kEnter) == index_of(xray::EntryKind::kEnter) &&
              index_of(RecordKind::kExit) == index_of(xray::EntryKind::kExit) &&
              index_of(RecordKind::kTailExit) == index_of(xray::EntryKind::kTailExit) &&
              index_of(TransferKind::kCall) == index_of(xray::EntryKind::kEnter) &&
              index_of(TransferKind::kReturn) == index_of(xray::EntryKind::kExit));

bool is_logged(const Record& record) { return record.kind <= RecordKind::kTailExit; }

xray::EntryKind entry_kind(const Record& record) {
  return static_cast<xray::EntryKind>(record.kind);
}

uint8_t logged_cpu(const Moment& moment) { return static_cast<uint8_t>(std::max(moment.cpu, 0)); }

// The fields are stored one by one. Building an entry and then copying it would stall the processor
// on store forwarding.
char* put(const xray::FunctionRecord& entry, char* out) {
  const auto put_field = [&out](auto value) {
    std::memcpy(out, &value, sizeof value);
    out += sizeof value;
  };
  put_field(entry.type);
  put_field(entry.cpu);
  put_field(entry.kind);
  put_field(entry.function);
  put_field(entry.time);
  put_field(entry.tid);
  put_field(entry.pid);
  put_field(entry.unused);
  return out;
}

}  // namespace

XrayLogWriter::XrayLogWriter(const TraceContext& context, Form form, OutputFile& log,
                             OutputFile* map)
    : context_(context), form_(form), log_(log), map_(map) {
  for (const Thread& thread : context.threads) lanes_.push_back({thread.tid, thread.pid});
}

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
  return {.cpu = logged_cpu(moment),
          .kind = kind,
          .function = static_cast<int32_t>(id),
          .time = context_.reading_at(moment) - time_origin_,
          .tid = thread.tid,
          .pid = thread.pid};
}

// `write` takes some of the items, with room for two entries for each, and returns its end.
template <typename Item, typename Write>
void XrayLogWriter::write_in_place(std::span<const Item> items, const Write& write) {
  constexpr size_t kRoomForItem = 2 * sizeof(xray::FunctionRecord);
  constexpr size_t kFewestItems = 64;
  while (!items.empty()) {
    const std::span<char> room = log_.room_for(kFewestItems * kRoomForItem);
    const size_t count = std::min(items.size(), room.size() / kRoomForItem);
    log_.advance(write(items.first(count), room.data()) - room.data());
    items = items.subspan(count);
  }
}

void XrayLogWriter::consume(std::span<const Record> records) {
  if (form_ == Form::kYaml || !has_begun_) {
    for (const Record& record : records) {
      if (is_logged(record)) write(record, entry_kind(record), id_of(record.function));
    }
    return;
  }
  write_in_place(records, [this](std::span<const Record> piece, char* out) {
    for (const Record& record : piece) {
      if (is_logged(record))
        out = put(entry_for(record.moment, entry_kind(record), id_of(record.function)), out);
    }
    return out;
  });
}

TransferSink* XrayLogWriter::sink_for_spans() {
  return form_ == Form::kBinary && context_.has_time ? this : nullptr;
}

// `entry` has the transfer's time and thread, and `current` is the function that the thread is in.
[[gnu::always_inline]] inline char* XrayLogWriter::write_entries(const Transfer& transfer,
                                                                 xray::FunctionRecord entry,
                                                                 FunctionId& current, char* out) {
  const auto write = [&](xray::EntryKind kind, FunctionId function) {
    entry.kind = kind;
    entry.function = static_cast<int32_t>(id_of(function));
    out = put(entry, out);
  };
  const TransferKind kind = transfer.kind;
  const FunctionId next = transfer.function;
  if (kind <= TransferKind::kReturn) [[likely]] {
    // Whether a call or a return comes next cannot be predicted, so this has no branch.
    const uint32_t if_return = -uint32_t{index_of(kind)};
    const uint32_t change = index_of(next) ^ index_of(std::exchange(current, next));
    write(static_cast<xray::EntryKind>(kind), FunctionId{index_of(next) ^ (change & if_return)});
  } else if (transfer.moves_between_functions()) {
    write(xray::EntryKind::kTailExit, std::exchange(current, next));
    write(xray::EntryKind::kEnter, next);
  }
  return out;
}

// These two loops work on copies, because the compiler must assume that `out` can point anywhere.
void XrayLogWriter::take(std::span<const Transfer> transfers, const Moment& base,
                         PerfTime not_before) {
  write_in_place(transfers, [&](std::span<const Transfer> piece, char* out) {
    Lane lane = lanes_[index_of(base.thread)];
    const uint8_t cpu = logged_cpu(base);
    const uint64_t earliest = not_before.value;
    const uint64_t origin = time_origin_;
    for (const Transfer& transfer : piece) {
      const uint64_t time = std::max(earliest, transfer.time.value) - origin;
      out = write_entries(transfer, {.cpu = cpu, .time = time, .tid = lane.tid, .pid = lane.pid},
                          lane.function, out);
    }
    lanes_[index_of(base.thread)] = lane;
    return out;
  });
}

void XrayLogWriter::take_interleaved(std::span<const SpanTransfer> transfers, PerfTime not_before) {
  write_in_place(transfers, [&](std::span<const SpanTransfer> piece, char* out) {
    Lane* const lanes = lanes_.data();
    const uint64_t earliest = not_before.value;
    const uint64_t origin = time_origin_;
    for (const auto [transfer, base] : piece) {
      Lane& lane = lanes[index_of(base->thread)];
      const uint64_t time = std::max(earliest, transfer->time.value) - origin;
      out = write_entries(
          *transfer, {.cpu = logged_cpu(*base), .time = time, .tid = lane.tid, .pid = lane.pid},
          lane.function, out);
    }
    return out;
  });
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
