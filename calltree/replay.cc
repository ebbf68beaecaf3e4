#include "calltree/replay.h"

#include <algorithm>

namespace pt2calls {

namespace {

constexpr size_t kMostRecordsOfTransfer = 2;
constexpr size_t kFewestTransfersAtOnce = 16;

static_assert(index_of(TransferKind::kCall) == 0 && index_of(TransferKind::kReturn) == 1 &&
              index_of(RecordKind::kEnter) == 0 && index_of(RecordKind::kExit) == 1 &&
              index_of(ViaKind::kCall) == 0 && index_of(kNoSite) == ~uint32_t{0});

// Writes a transfer's records at `out` and advances it. `top` points to the function of the
// thread's innermost frame, and follows calls and returns. `last_visit` is null unless visits to
// the kernel get records.
[[gnu::always_inline]] inline void write_records(const Transfer& transfer, const Moment& base,
                                                 PerfTime not_before, StackNumber stack,
                                                 ViaKind* last_visit, FunctionId*& top,
                                                 Record*& out) {
  // The fields are stored one by one and in place. Building a record and then copying it would
  // stall the processor on store forwarding.
  const auto write = [&](RecordKind kind, ViaKind via, FunctionId function, SiteId site) {
    out->moment.time = {std::max(not_before.value, transfer.time.value)};
    out->moment.insns = base.insns + transfer.insns;
    out->moment.off_cpu_ns = base.off_cpu_ns;
    out->moment.thread = base.thread;
    out->moment.cpu = base.cpu;
    out->function = function;
    out->call_site = site;
    out->kind = kind;
    out->via = via;
    out->cause = {};
    out->guess = out->is_frame_proven = out->has_unknown_caller = out->is_resolver = false;
    out->is_patched = out->goes_on = out->jumps_back = out->follows_root = false;
    out->stack = stack;
    ++out;
  };
  if (transfer.kind <= TransferKind::kReturn) [[likely]] {
    // Whether a call or a return comes next cannot be predicted, so this has no branch.
    const uint32_t returns = index_of(transfer.kind);
    const uint32_t mask = -returns;
    write(static_cast<RecordKind>(returns), static_cast<ViaKind>(mask & index_of(ViaKind::kReturn)),
          FunctionId{(index_of(*top) & mask) | (index_of(transfer.function) & ~mask)},
          SiteId{index_of(transfer.from) | mask});
    top += 1 - (2 * ptrdiff_t{returns});
    *top = transfer.function;
  } else if (transfer.moves_between_functions()) {
    write(RecordKind::kTailExit, ViaKind::kJump, *top, kNoSite);
    write(RecordKind::kEnter, ViaKind::kJump, transfer.function, transfer.from);
    *top = transfer.function;
  } else if (transfer.kind == TransferKind::kScope) {
    write(record_kind_of_scope(transfer), ViaKind::kCall, transfer.function, transfer.to);
  } else if (transfer.kind == TransferKind::kInstruction) {
    write(RecordKind::kInstruction, ViaKind::kCall, transfer.function, transfer.to);
    out[-1].is_patched = transfer.is_patched;
    out[-1].set_mapping_number(transfer.mapping_number());
  } else if (transfer.kind == TransferKind::kPatchSite) {
    write(RecordKind::kPatchSite, ViaKind::kCall, transfer.function, transfer.to);
    out[-1].is_patched = transfer.is_patched;
  } else if (transfer.kind == TransferKind::kCheckpoint) {
    write(RecordKind::kCheckpoint, ViaKind::kCall, transfer.function, transfer.to);
  } else if (last_visit != nullptr && transfer.is_uneventful) {
    const bool returns = transfer.kind == TransferKind::kStart;
    if (!returns) *last_visit = way_into_kernel(transfer);
    write(returns ? RecordKind::kKernelReturn : RecordKind::kKernelEntry, *last_visit,
          transfer.function, transfer.to);
  }
}

}  // namespace

// Calls `write` with pieces of `items`, each with room for all of its records.
template <typename Item, typename Write>
void SpanReplay::write_in_pieces(std::span<const Item> items, const Write& write) {
  while (!items.empty()) {
    const std::span<Record> room =
        writer_.room_for(kFewestTransfersAtOnce * kMostRecordsOfTransfer);
    const size_t count = std::min(items.size(), room.size() / kMostRecordsOfTransfer);
    writer_.commit(write(items.first(count), room.data()) - room.data());
    items = items.subspan(count);
  }
}

FunctionId* SpanReplay::OpenFrames::top_with_room_for(size_t calls) {
  if (functions.size() <= depth + calls) [[unlikely]]
    functions.resize(depth + calls + 1);
  return &functions[depth];
}

void SpanReplay::replay(const MergeStep& step) {
  if (direct_ != nullptr) {
    writer_.flush();
    return direct_->take(step.transfers, step.base, step.base.time);
  }
  OpenFrames& open = threads_[step.base.thread];
  write_in_pieces(step.transfers,
                  [&open, base = step.base, stack = open.stack, visit = last_visit_of(open)](
                      std::span<const Transfer> piece, Record* out) {
                    FunctionId* top = open.top_with_room_for(piece.size());
                    for (const Transfer& transfer : piece)
                      write_records(transfer, base, base.time, stack, visit, top, out);
                    open.depth = top - open.functions.data();
                    return out;
                  });
}

void SpanReplay::replay_interleaved(const MergeStep& step) {
  if (direct_ != nullptr) {
    writer_.flush();
    return direct_->take_interleaved(step.interleaved, step.base.time);
  }
  write_in_pieces(step.interleaved, [&](std::span<const SpanTransfer> piece, Record* out) {
    for (const auto [transfer, base] : piece) {
      OpenFrames& open = threads_[base->thread];
      FunctionId* top = open.top_with_room_for(1);
      write_records(*transfer, *base, step.base.time, open.stack, last_visit_of(open), top, out);
      open.depth = top - open.functions.data();
    }
    return out;
  });
}

void SpanReplay::cut_short(const Moment& end) {
  for (OpenFrames& open = threads_[end.thread]; open.depth > 0; --open.depth) {
    writer_.write({.moment = end,
                   .function = open.functions[open.depth],
                   .kind = RecordKind::kExit,
                   .via = ViaKind::kEnd,
                   .stack = open.stack});
  }
}

}  // namespace pt2calls
