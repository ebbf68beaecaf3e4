#include "filters/scope_notes.h"

#include <algorithm>
#include <ranges>

#include "base/packed_values.h"
#include "filters/inlined_pieces.h"

namespace pt2calls {
namespace {

class ScopeNoter final : public SpanSummarizer {
 public:
  explicit ScopeNoter(const TraceContext& context) : scopes_(context) {}

  void add(const Span& span, std::string& notes) override {
    list_moves(span.all_transfers());
    find_edges(span.all_transfers());
    note_.pack(notes);
  }

 private:
  struct Step {
    uint32_t transfer = 0;
    uint32_t kept = 0;     // How many inlined calls stay open across the move.
    uint32_t lasting = 0;  // How many stay open from there to the end of the span.
  };

  void list_moves(std::span<const Transfer> transfers) {
    note_.moves.clear();
    steps_.clear();
    InlinedCallId innermost = kNotInlined;
    size_t depth = 0;
    for (const Transfer& transfer : transfers) {
      const bool is_call = transfer.kind == TransferKind::kCall;
      const SiteId site = is_call ? transfer.from : transfer.to;
      if (depth == 0 && (is_call || transfer.kind == TransferKind::kScope) && site != kNoSite) {
        const InlinedCallId call = scopes_.place_of(site).call;
        const bool is_loop = !is_call && record_kind_of_scope(transfer) == RecordKind::kLoop;
        if (steps_.empty()) innermost = call;
        if (steps_.empty() || is_loop || call != innermost) {
          note_.moves.push_back({index_of(site) & 0x7fff'ffff, is_loop});
          steps_.push_back({static_cast<uint32_t>(&transfer - transfers.data()),
                            scopes_.depth_of(scopes_.common_to(innermost, call))});
          innermost = call;
        }
      }
      depth += (is_call ? 1 : 0) - (transfer.kind == TransferKind::kReturn ? 1 : 0);
    }
    uint32_t lasting = scopes_.depth_of(innermost);
    for (Step& step : std::views::reverse(steps_)) {
      step.lasting = lasting;
      lasting = std::min(lasting, step.kept);
    }
  }

  void find_edges(std::span<const Transfer> transfers) {
    note_.edges.clear();
    uint32_t old_calls = UINT32_MAX;  // How many have been open since the first move.
    for (uint32_t move = 0; const Step& step : steps_) {
      old_calls = std::min(old_calls, step.kept);
      const uint32_t depth = std::max(old_calls, step.lasting);
      if (move == 0 || step.kept < std::max(depth, note_.edges.back().depth)) {
        const Transfer& transfer = transfers[step.transfer];
        note_.edges.push_back(
            {transfer.time, transfer.insns - transfers.front().insns, step.transfer, move, depth});
      }
      ++move;
    }
  }

  Scopes scopes_;
  ScopeNote note_;
  std::vector<Step> steps_;  // One for each move.
};

}  // namespace

void ScopeNote::pack(std::string& notes) const {
  notes += raw_bytes(edges.size());
  pack_all<Edge>(edges, notes);
  pack_all<Move>(moves, notes);
}

void ScopeNote::unpack(std::string_view note) {
  edges.resize(pt2calls::unpack<size_t>(note));
  unpack_all<Edge>(note, edges);
  moves.resize(note.size() / sizeof(Move));
  unpack_all<Move>(note, moves);
}

std::unique_ptr<SpanSummarizer> make_scope_noter(const TraceContext& context) {
  return std::make_unique<ScopeNoter>(context);
}

}  // namespace pt2calls
