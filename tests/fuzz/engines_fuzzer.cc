#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <string>
#include <tuple>
#include <vector>

#include "decoder/decoder.h"
#include "inputs/input.h"
#include "tests/fuzz/fuzzer.h"
namespace pt2calls {
namespace {

// The engines recover from errors at different places, so they must agree up to the first gap.
class UntilGap final : public TransferSink {
 public:
  void consume(const Stretch& stretch) override {
    for (const Transfer& transfer : stretch.transfers) {
      has_gap = has_gap || transfer.kind == TransferKind::kGap;
      if (!has_gap) transfers.push_back(transfer);
    }
  }

  std::vector<Transfer> transfers;
  bool has_gap = false;
};

}  // namespace

// The input is a raw trace of the program that FUZZED_PROGRAM names.
void fuzz(Bytes input) {
  const char* program = std::getenv("FUZZED_PROGRAM");
  if (program == nullptr) std::abort();
  const Input opened = open_input(as_file(input), {.raw = RawTraceFiles{.elf_files = {program}}});
  static Symbolizer symbolizer(opened.recording.modules, opened.plan);
  UntilGap cached;
  UntilGap reference;
  decode(opened.recording, symbolizer, {.engine = EngineChoice::kCached}, cached);
  decode(opened.recording, symbolizer, {.engine = EngineChoice::kLibipt}, reference);
  const auto [ours, theirs] = std::ranges::mismatch(cached.transfers, reference.transfers);
  const bool has_cached_ended = ours == cached.transfers.end();
  const bool has_reference_ended = theirs == reference.transfers.end();
  if (has_cached_ended && (has_reference_ended || cached.has_gap)) return;
  if (has_reference_ended && reference.has_gap) return;
  // Like perf and unlike libipt, the cached engine drops a call at an uncompressed return too.
  if (!has_cached_ended && !has_reference_ended && ours->kind == TransferKind::kReturn &&
      std::tie(ours->from, ours->insns) == std::tie(theirs->from, theirs->insns))
    return;
  const auto describe = [&](auto transfer, bool has_ended) {
    if (has_ended) return std::string("the end");
    return fmt::format("kind {} to {:#x} after {} instructions", index_of(transfer->kind),
                       symbolizer.tables().sites[transfer->to].address.value, transfer->insns);
  };
  std::cerr << "the engines differ: " << describe(ours, has_cached_ended) << ", and "
            << describe(theirs, has_reference_ended) << '\n';
  std::abort();
}

}  // namespace pt2calls
