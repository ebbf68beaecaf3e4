#include "decoder/twice_mapped.h"

#include <algorithm>
#include <limits>
#include <map>

namespace pt2calls {

void note_mappings_that_ran(const Run& run, const SegmentWork& work, const AddressSpace& space,
                            const CodeTables& code, std::span<Transfer> transfers) {
  std::map<ModuleId, uint8_t> numbers;
  const auto arrive_at = [&](Address address) {
    const Mapping* const mapping = space.find(address);
    if (mapping == nullptr) return;
    const std::vector<const Mapping*> all =
        space.mappings_of(mapping->module, mapping->offset_of(address));
    const auto number = std::ranges::find(all, mapping) - all.begin() + 1;
    numbers[mapping->module] =
        number <= std::numeric_limits<uint8_t>::max() ? static_cast<uint8_t>(number) : 0;
  };
  arrive_at(run.start.value_or(Address{}));
  uint32_t branch = run.first_branch;
  const Tip* tip = work.scanned.tips.data() + run.first_tip;
  for (Transfer& transfer : transfers) {
    if (transfer.kind != TransferKind::kInstruction) continue;
    for (; branch < run.end_branch && work.progress[branch] <= transfer.insns; ++branch) {
      if (work.scanned.branches[branch] == TracedBranch::kTip) arrive_at(tip++->address);
    }
    transfer.set_mapping_number(numbers[code.functions[transfer.function].module]);
  }
}

}  // namespace pt2calls
