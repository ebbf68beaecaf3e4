#include "analysis/instruction_counter.h"

namespace pt2calls {

void InstructionCounter::end_last(ThreadState& thread, const std::optional<CodePlace>& next) {
  const SiteId from = std::exchange(thread.site, kNoSite);
  if (from == kNoSite || !next) return;
  const Site& site = symbolizer_.tables().sites[from];
  auto& [counts, instruction] = sites_[from];
  if (instruction.flow == Flow::kConditional) {
    counts.taken += next->address != site.address + instruction.size ? 1 : 0;
  } else if (instruction.flow == Flow::kIndirectCall || instruction.flow == Flow::kIndirectJump) {
    ++counts_.functions[site.function].indirect_branches[{site.address, *next}];
  }
}

void InstructionCounter::count(const Record& record, ThreadState& thread) {
  const bool follows = record.moment.insns == thread.began.insns + 1;
  end_last(thread, follows ? place_of(record.call_site, symbolizer_.tables()) : thread.entered);
  SiteCounts& site = sites_[record.call_site];
  if (site.counts.count++ == 0) {
    site.instruction = symbolizer_.image_of(record.call_site)
                           .instruction_at(symbolizer_.tables().sites[record.call_site].address);
  }
  thread = {record.call_site, record.moment};
}

void InstructionCounter::consume(std::span<const Record> records) {
  const CodeTables& code = symbolizer_.tables();
  for (const Record& record : records) {
    ThreadState& thread = threads_[record.moment.thread];
    const bool follows = thread.site != kNoSite && record.moment.insns == thread.began.insns + 1;
    if (record.kind == RecordKind::kGap) {
      counts_.is_partial = true;
      end_last(thread, thread.entered);
      continue;
    }
    if (follows && !std::exchange(thread.is_timed, true)) {
      const uint64_t ns = record.moment.time - thread.began.time;
      sites_[thread.site].counts.ns +=
          ns - std::min(ns, record.moment.off_cpu_ns - thread.began.off_cpu_ns);
    }
    if (record.kind == RecordKind::kInstruction) count(record, thread);
    if (record.kind != RecordKind::kEnter || !follows || record.call_site == kNoSite) continue;
    const Function& function = code.functions[record.function];
    if (is_asynchronous(record.via)) {
      end_last(thread, place_of(record.call_site, code));
    } else if (record.call_site == thread.site) {
      thread.entered = {function.module, function.entry};
    }
  }
}

void InstructionCounter::finish() {
  for (ThreadState& thread : threads_.values()) end_last(thread, thread.entered);
  for (uint32_t id = 0; id < sites_.values().size(); ++id) {
    const InstructionCounts& counts = sites_.values()[id].counts;
    const Site& site = symbolizer_.tables().sites[SiteId{id}];
    if (counts.count > 0) counts_.functions[site.function].instructions[site.address] = counts;
  }
}

}  // namespace pt2calls
