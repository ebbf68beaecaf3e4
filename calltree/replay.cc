#include "calltree/replay.h"

#include <algorithm>

namespace pt2calls {

void SpanReplay::replay(const MergeStep& step) {
  constexpr size_t kMostRecordsOfTransfer = 2;
  OpenFrames& open = threads_[step.base.thread];
  const Moment base = step.base;
  for (std::span<const Transfer> rest = step.transfers; !rest.empty();) {
    const std::span<Record> room = writer_.room_for(16 * kMostRecordsOfTransfer);
    const size_t count = std::min(rest.size(), room.size() / kMostRecordsOfTransfer);
    if (open.functions.size() <= open.depth + count) open.functions.resize(open.depth + count + 1);
    FunctionId* top = &open.functions[open.depth];
    Record* out = room.data();

    for (const Transfer& transfer : rest.first(count)) {
      // Field by field and in place: a wide copy of what was just stored in parts stalls.
      const auto write = [&](RecordKind kind, ViaKind via, FunctionId function, SiteId site) {
        out->moment = base;
        out->moment.time = std::max(base.time, transfer.time);
        out->moment.insns = base.insns + transfer.insns;
        out->function = function;
        out->call_site = site;
        out->kind = kind;
        out->via = via;
        out->cause = {};
        out->guess = out->is_resolver = out->is_patched = false;
        ++out;
      };
      if (transfer.kind <= TransferKind::kReturn) [[likely]] {
        // Whether a call or a return comes next cannot be predicted, so this has no branch.
        const uint32_t returns = index_of(transfer.kind);
        const uint32_t mask = -returns;
        write(static_cast<RecordKind>(returns),
              static_cast<ViaKind>(mask & index_of(ViaKind::kReturn)),
              FunctionId{(index_of(*top) & mask) | (index_of(transfer.function) & ~mask)},
              SiteId{index_of(transfer.from) | mask});
        top += 1 - (2 * ptrdiff_t{returns});
      } else if (!transfer.moves_between_functions()) {
        if (transfer.kind == TransferKind::kInstruction)
          write(RecordKind::kInstruction, ViaKind::kCall, transfer.function, transfer.to);
        continue;
      } else {
        write(RecordKind::kTailExit, ViaKind::kJump, *top, kNoSite);
        write(RecordKind::kEnter, ViaKind::kJump, transfer.function, transfer.from);
      }
      *top = transfer.function;
    }
    open.depth = top - open.functions.data();
    writer_.commit(out - room.data());
    rest = rest.subspan(count);
  }
}

static_assert(index_of(TransferKind::kCall) == 0 && index_of(TransferKind::kReturn) == 1 &&
              index_of(RecordKind::kEnter) == 0 && index_of(RecordKind::kExit) == 1 &&
              index_of(ViaKind::kCall) == 0 && index_of(kNoSite) == ~uint32_t{0});

void SpanReplay::cut_short(const Moment& end) {
  for (OpenFrames& open = threads_[end.thread]; open.depth > 0; --open.depth) {
    writer_.write({.moment = end,
                   .function = open.functions[open.depth],
                   .kind = RecordKind::kExit,
                   .via = ViaKind::kEnd});
  }
}

}  // namespace pt2calls
