#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/spinning_mutex.h"
#include "model/code.h"
#include "symbolizer/call_graph.h"
#include "symbolizer/file_finder.h"
#include "symbolizer/function_map.h"
#include "symbolizer/probes.h"
#include "symbolizer/sled_map.h"
#include "symbolizer/source_map.h"
#include "symbolizer/sweep.h"

namespace pt2calls {

// What an image has added to the tables, and from which file.
struct ImageState {
  ModuleId module{};
  std::string identity;
  bool is_doubted = false;
  std::vector<FunctionId> functions;
  std::vector<std::pair<FunctionId, FunctionId>> stand_ins;
  std::vector<std::pair<LinkAddress, StackExit>> exits;
};

// The code of one module, and what lies at its addresses. Safe to share between threads.
// The image of a missing file has no code, and its addresses are file offsets.
class Image {
 public:
  Image(ModuleId module, FoundFile file, const AddressFilter& filter, CodeTables& tables)
      : module_(module),
        file_(std::move(file)),
        sleds_(file_),
        probes_(file_.elf ? read_probes(*file_.elf) : std::vector<Probe>{}),
        filter_(filter),
        tables_(tables) {}

  [[nodiscard]] ModuleId module() const { return module_; }
  [[nodiscard]] const FoundFile& file() const { return file_; }
  [[nodiscard]] CodeWidth width() const {
    return file_.elf ? file_.elf->width() : CodeWidth::k64Bit;
  }

  [[nodiscard]] std::optional<LinkAddress> link_address(FileOffset offset) const;
  [[nodiscard]] std::optional<FileOffset> file_offset(LinkAddress address) const;
  // The run-time address of this byte, if it lies in a JIT region.
  [[nodiscard]] std::optional<Address> address_in_jit_region(LinkAddress address) const;
  // The run-time target of a branch, if the branch leaves the JIT region that it is in.
  [[nodiscard]] std::optional<Address> address_beyond_jit_region(LinkAddress from,
                                                                 LinkAddress to) const;
  [[nodiscard]] const SledMap& sleds() const { return sleds_; }
  [[nodiscard]] const std::vector<Probe>& probes() const { return probes_; }
  // The first at or after `address`, or null.
  [[nodiscard]] const Probe* probe_from(LinkAddress address) const;
  // From `address` on; empty if there is none. Within a sled, which only patched code reaches,
  // these are the patched bytes.
  [[nodiscard]] Bytes code_from(LinkAddress address) const;

  // An invalid byte counts as an instruction of one byte.
  [[nodiscard]] SweptInstruction instruction_at(LinkAddress address) const;
  SiteId site_at(LinkAddress address);
  // Only for an address that has code.
  Piece piece_around(LinkAddress address);

  // All functions that have a symbol or an unwind entry, except those in the PLT.
  std::vector<FunctionId> all_functions();
  std::optional<SourceLine> source_at(LinkAddress address, LineTable::Row row);
  SourceMap& source_map();
  // See Symbolizer::state(). The tables must have been restored first.
  ImageState state();
  void restore(const ImageState& state, std::span<const SiteId> sites);
  // Makes all its functions guesses. No worker may be running.
  void doubt();
  // Throws Error if a file that it has read was overwritten meanwhile.
  void refuse_if_overwritten();
  InlinedStretch inlined_stretch_at(LinkAddress address) {
    if (code_from(address).empty()) return {};
    return source_map().with_inlined_calls(
        [&](InlinedCalls& calls) { return calls.stretch_at(address); });
  }
  // The call instruction that ends at `address`.
  std::optional<LinkAddress> call_before(LinkAddress address);
  // See CallGraph for these two. The caller must have code.
  std::optional<uint32_t> frames_between(LinkAddress caller, std::optional<LinkAddress> callee,
                                         Ways ways);
  bool may_reach(LinkAddress caller, std::optional<LinkAddress> callee);
  // Whether the symbols allow a PLT stub of this file to lead to another place in it.
  bool can_be_bound_to(LinkAddress stub, LinkAddress target);
  bool exports(std::string_view name);
  // Whether the function that starts there has a return, or a jump that could be a tail call.
  bool can_return(LinkAddress entry);
  FunctionId stand_in_for(FunctionId stub);
  Unwinding unwinding();
  // See CallGraph::may_switch_stacks().
  bool may_switch_stacks(LinkAddress entry);
  // Whether the recording's address filter, if it has one, lets this address be traced.
  [[nodiscard]] bool is_traced(LinkAddress address) const;
  bool is_landing_pad(LinkAddress address);
  std::optional<LinkAddress> landing_pad_for(LinkAddress address);

 private:
  [[nodiscard]] const JitRegion* jit_region_at(LinkAddress address) const;
  [[nodiscard]] const NamedRange* name_at(LinkAddress address) const;
  [[nodiscard]] const CopiedText* copy_at(LinkAddress address) const;
  FunctionMap& functions();
  CallGraph& calls();
  FunctionId function_with_entry(LinkAddress entry);
  const std::vector<GuardedRange>& guarded_ranges_around(LinkAddress address);

  ModuleId module_;
  FoundFile file_;
  Trust trust_when_found_ = file_.trust;
  SledMap sleds_;
  std::vector<Probe> probes_;
  const AddressFilter& filter_;
  CodeTables& tables_;
  std::once_flag has_source_map_;
  std::unique_ptr<SourceMap> source_map_;

  SpinningMutex mutex_;  // Guards all below.
  std::optional<FunctionMap> functions_;
  std::optional<CallGraph> calls_;
  std::optional<Unwinding> unwinding_;

  absl::flat_hash_map<LinkAddress, SiteId> site_ids_;
  absl::flat_hash_map<LinkAddress, FunctionId> function_ids_;
  absl::flat_hash_map<FunctionId, FunctionId> stand_ins_;
  absl::flat_hash_map<const UnwindEntry*, std::vector<GuardedRange>> guarded_ranges_;
  absl::flat_hash_map<LinkAddress, StackExit> exits_;
  std::optional<std::set<LinkAddress>> distant_pads_;
  absl::flat_hash_set<LinkAddress> swept_pieces_;
  absl::flat_hash_map<LinkAddress, LinkAddress> calls_by_end_;  // The calls in `swept_pieces_`.
};

}  // namespace pt2calls
