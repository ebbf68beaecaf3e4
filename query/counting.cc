// The methods of Trace that count instructions.

#include <algorithm>
#include <iterator>

#include "analysis/instruction_counter.h"
#include "decoder/block_counts.h"
#include "filters/census.h"
#include "filters/empty_result.h"
#include "filters/frame_filter.h"
#include "filters/selection.h"
#include "index/trace_walks.h"
#include "query/parallel_reduction.h"
#include "query/selected_blocks.h"
#include "query/trace.h"

namespace pt2calls {
namespace {

// An instruction's address is enough to apply the lists of functions and modules.
RecordSelection without_function_lists(RecordSelection selection) {
  selection.only = selection.exclude = selection.modules = selection.excluded_modules = {};
  return selection;
}

// Whether the selection begins and ends only between blocks, at places that SelectedBlocks can
// find.
bool chooses_whole_blocks(const RecordSelection& selection, bool has_index) {
  if (selection.shows_inlined && chooses_functions(selection)) return false;
  RecordSelection rest = without_function_lists(selection);
  if (has_index && selection.slowest == 0) {
    rest.roots = {};
    rest.pids = rest.tids = {};
  }
  return keeps_all(rest);
}

}  // namespace

Shortfall Trace::count_instructions(const CountRequest& request, CodeCounts& counts) {
  settle_selection();
  if (options().engine == EngineChoice::kCached && !request.needs_times &&
      chooses_whole_blocks(selection(), may_use_index_))
    return count_blocks(request, counts);
  // Until the whole trace has been decoded, a function with no symbol may still get a name.
  const bool are_names_final = !asks_only_of_start() && index_for_query(true) != nullptr;
  InstructionCounter counter(symbolizer());
  const Shortfall shortfall = replay(counter, [&](FunctionId id) {
    return (!are_names_final && !context().code.functions[id].has_symbol) || request.is_wanted(id);
  });
  counts = counter.take_counts();
  return shortfall;
}

Shortfall Trace::count_and_reduce(CodeCounts& counts, Reducer& reducer) {
  const CountRequest all{[](FunctionId) { return true; }};
  settle_selection();
  if (options().engine == EngineChoice::kCached && keeps_all(selection()) &&
      !selection().shows_inlined && !is_patched_by_xray())
    return count_blocks(all, counts, &reducer);
  reduce(reducer);
  return count_instructions(all, counts);
}

// `reducer` may be null.
Shortfall Trace::count_all_blocks(DecodeContext& decoding, BlockCounts& blocks, Reducer* reducer) {
  Query query = make_query(nullptr);
  query.walk_options.make_summarizer = [&](unsigned) { return blocks.make_summarizer(); };
  TraceWalks walks(decoding, query.walk_options);
  JoinResult result;
  if (reducer == nullptr) {
    NoSink nowhere;
    result = walks.join({}, entered(), {nowhere});
  } else {
    ParallelReduction reduction(query, *reducer, reducer->make_share());
    FilterChain chain(reduction.sink());
    chain.prepend_frame_makers(selection(), context());
    result = ParallelReduction::walk({walks, decoding, entered()}, {{reduction, chain.head()}});
  }
  walks.workers().finish();
  return conclude(std::move(result));
}

Shortfall Trace::count_blocks(const CountRequest& request, CodeCounts& counts, Reducer* reducer) {
  const RecordSelection by_stack = without_function_lists(selection());
  const Query query{by_stack, context(), keeps_all(by_stack) ? nullptr : &index(), walk_options()};
  DecodeOptions decode = decode_options_of_selection();
  decode.marks.reports_scopes = false;
  decode.keeps_trail = true;
  DecodeContext decoding(recording(), symbolizer(), std::move(decode));
  BlockCounts blocks;
  Shortfall shortfall;
  bool is_partial = false;
  if (query.index == nullptr) {
    shortfall = count_all_blocks(decoding, blocks, reducer);
    is_partial = shortfall.all_gaps() > 0;
  } else {
    SelectedBlocks selected(query, blocks);
    JoinResult result;
    Unfiltered source = source_of(query, [&](RecordSink& filters) {
      WalkOptions options = walk_options();
      options.indexed = query.index->residues.get();
      TraceWalks walks(decoding, std::move(options));
      result = selected.walk({walks, decoding, entered()}, filters);
      filters.finish();
    });
    source.has_other_calls = [&] { return selected.has_roots_in_spans(); };
    std::vector<std::string> unmatched = read_selected(by_stack, source, selected);
    shortfall = conclude(std::move(result), std::move(unmatched));
    is_partial = selected.has_gap();
  }

  bool shows_any = false;
  Verdicts<FunctionId> is_wanted([&, is_shown = frame_test(selection(), context())](FunctionId id) {
    shows_any |= is_shown(id);
    return is_shown(id) && request.is_wanted(id);
  });
  counts = blocks.by_instruction(decoding.graph, context().code,
                                 [&](FunctionId id) { return is_wanted[id]; });
  counts.is_partial = is_partial;
  NoSink nowhere;
  Census census(context(), false, nowhere);
  for (const FunctionId function : entered().all()) census.add(function);
  const RecordSelection& all = selection();
  std::ranges::move(census.warnings_about({.only = all.only,
                                           .exclude = all.exclude,
                                           .modules = all.modules,
                                           .excluded_modules = all.excluded_modules}),
                    std::back_inserter(shortfall.unmatched));
  if (!shows_any && shortfall.unmatched.empty() && !keeps_all(all))
    shortfall.unmatched.push_back(no_call_passes_warning(all));
  return shortfall;
}

}  // namespace pt2calls
