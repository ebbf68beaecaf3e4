#include "inputs/same_path_files.h"

#include <algorithm>
#include <map>

#include "symbolizer/file_finder.h"

namespace pt2calls {
namespace {

bool fills(const ElfFile& file, const Mapping& mapping) {
  return std::ranges::any_of(file.segments(), [&](const ElfFile::Segment& segment) {
    const uint64_t end =
        (segment.offset.value + segment.size + kPageBytes - 1) / kPageBytes * kPageBytes;
    return segment.offset.value / kPageBytes * kPageBytes == mapping.offset.value &&
           end == mapping.offset_of(mapping.end).value;
  });
}

}  // namespace

void tell_same_path_files_apart(Recording& recording, const TaskEvents& events,
                                const SearchPlan& plan) {
  if (recording.unassigned_build_ids.empty()) return;
  std::map<ModuleId, Mapping> first_mappings;
  for (const TaskEvent& event : events) {
    if (const auto* mapped = std::get_if<TaskEvent::Mapped>(&event.what))
      first_mappings.emplace(mapped->mapping.module, mapped->mapping);
  }
  std::map<std::string, size_t> files_seen;
  for (const auto& [id, mapping] : first_mappings) {
    Module& module = recording.modules[index_of(id)];
    const auto listed = recording.unassigned_build_ids.find(module.path);
    if (listed == recording.unassigned_build_ids.end() || !module.build_id.empty()) continue;
    // perf lists them in the order in which it met them, so that is the order to try.
    std::vector<std::string> ids = listed->second;
    const size_t expected = files_seen[module.path]++ % ids.size();
    std::ranges::rotate(ids, ids.begin() + static_cast<ptrdiff_t>(expected));
    const auto fitting =
        std::ranges::find_if(ids, [&, &where = mapping, at = id](const std::string& build_id) {
          const FoundFile found = find_file(at, {module.path, module.name, build_id}, plan);
          return found.elf && fills(*found.elf, where);
        });
    module.build_id = fitting == ids.end() ? ids.front() : *fitting;
  }
}

}  // namespace pt2calls
