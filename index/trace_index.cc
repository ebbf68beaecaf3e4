#include "index/trace_index.h"

#include <utility>

#include "base/error.h"

namespace pt2calls {

IndexBuilder::IndexBuilder(const Recording& recording, const TraceContext& context)
    : context_(context),
      profile_(context, {}),
      pairer_(profile_),
      nested_pairer_(nested_profile_),
      nester_(context.code, nested_pairer_),
      residues_(
          std::make_unique<ResidueStore>(RangeLayout(recording, {}, kLongestRange).ranges.size())) {
}

void IndexBuilder::join_in(WalkOptions& options, Outlines outlines) {
  options.make_summarizer = [this, outlines](unsigned workers) {
    return span_totals_.make_summarizer(workers, context_, outlines);
  };
  options.add_to_index = std::bind_front(&IndexBuilder::add_residue, this);
}

// An index only saves time, so a residue for which there is no room is left out.
void IndexBuilder::add_residue(RangeId id, std::string packed) {
  constexpr uint64_t kMostResidueBytes = uint64_t{1} << 30;
  const uint64_t bytes = residue_bytes_ += packed.size();
  if (bytes > kMostResidueBytes) return;
  try {
    residues_->put(id, std::move(packed));
  } catch (const Error&) {
    residue_bytes_ += kMostResidueBytes;
  }
}

void IndexBuilder::add_later_facts(const LaterFacts& facts) {
  constexpr size_t kMostBytes = size_t{48} << 20;
  if (facts.packed_size() <= kMostBytes)
    add_residue(residues_->id_of_later_facts(), facts.packed());
}

void IndexBuilder::consume(std::span<const Record> records) {
  pairer_.consume(records);
  nester_.consume(records);
}

bool IndexBuilder::skip(SkippedSpan& span) {
  nester_.skip(span);
  return pairer_.skip(span);
}

void IndexBuilder::finish() {
  pairer_.finish();
  nester_.finish();
}

TraceIndex IndexBuilder::take_index() {
  finish();
  span_totals_.take_each([&](FunctionId function, SpanTotals::Row row) {
    nested_profile_.totals[function].cost += {row.nested_ns, row.nested_insns};
    profile_.add_calls_in_spans(function, std::move(row));
  });
  return {std::move(residues_), std::move(*profile_.plain_totals()),
          std::move(nested_profile_.totals)};
}

}  // namespace pt2calls
