#include "inputs/copied_text.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "symbolizer/file_finder.h"

namespace pt2calls {
namespace {

bool is_about_mappings(const TaskEvent& event) {
  return std::holds_alternative<TaskEvent::Mapped>(event.what) ||
         std::holds_alternative<TaskEvent::Named>(event.what) ||
         std::holds_alternative<TaskEvent::Forked>(event.what);
}

// perf does not report that a library was unloaded, and any memory may then be mapped in its place.
// So a mapping over a library counts as a copy only if it is aligned to huge pages.
bool could_be_copy(const Mapping& mapping, const Module& beneath) {
  constexpr uint64_t kHugePage = 2 << 20;
  const bool is_library = beneath.name.find(".so") != std::string::npos;
  return !is_library || (mapping.start.value | mapping.end.value) % kHugePage == 0;
}

}  // namespace

void see_through_copied_text(const Recording& recording, TaskEvents& events, SearchPlan& plan) {
  if (std::ranges::none_of(recording.modules, is_anonymous)) return;
  std::vector<TaskEvent*> in_order;
  // A JIT may well put its code where an unloaded library was.
  std::set<int32_t> jits;
  for (TaskEvent& event : events) {
    if (is_about_mappings(event)) in_order.push_back(&event);
    if (std::holds_alternative<TaskEvent::Generated>(event.what)) jits.insert(event.pid);
  }
  std::ranges::stable_sort(in_order, {}, &TaskEvent::time);

  std::map<int32_t, AddressSpace> files;
  for (TaskEvent* event : in_order) {
    AddressSpace& space = files[event->pid];
    if (const auto* named = std::get_if<TaskEvent::Named>(&event->what); named && named->by_exec)
      space = {};
    if (const auto* forked = std::get_if<TaskEvent::Forked>(&event->what))
      space = files[forked->parent_pid];
    auto* mapped = std::get_if<TaskEvent::Mapped>(&event->what);
    if (mapped == nullptr || jits.contains(event->pid)) continue;
    Mapping& mapping = mapped->mapping;
    const Module& module = recording.modules[index_of(mapping.module)];
    if (!mapping.is_anonymous) space.map(mapping);
    const Mapping* beneath = is_anonymous(module) ? space.find(mapping.start) : nullptr;
    if (beneath == nullptr || mapping.end > beneath->end ||
        !could_be_copy(mapping, recording.modules[index_of(beneath->module)]))
      continue;
    plan.copies[beneath->module].push_back({beneath->offset_of(mapping.start),
                                            mapping.end - mapping.start,
                                            module.path == kRewrittenTextPath});
    mapping = *beneath;
  }
}

}  // namespace pt2calls
