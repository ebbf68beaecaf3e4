#include "xray/objects.h"

#include <ranges>
#include <utility>

namespace pt2calls::xray {

std::optional<FunctionId> function_with_id(uint32_t id, const ObjectTable& objects,
                                           bool has_short_numbers, Symbolizer& symbolizer) {
  const uint32_t within = id & ((1U << kObjectShift) - 1);
  for (const auto& [number, module] : objects) {
    if ((has_short_numbers ? number % 16 : number) != id >> kObjectShift) continue;
    Image& image = symbolizer.image(module);
    const std::vector<LinkAddress>& functions = image.sleds().functions();
    if (within - 1 < functions.size())
      return symbolizer.tables().sites[image.site_at(functions[within - 1])].function;
  }
  return std::nullopt;
}

ObjectWatcher::Process& ObjectWatcher::process_of(ThreadId thread) {
  const Thread& identity = context_.thread(thread);
  if (const auto known = processes_.find(identity.pid); known != processes_.end())
    return known->second;
  const auto parent =
      identity.parent ? processes_.find(context_.thread(*identity.parent).pid) : processes_.end();
  return processes_[identity.pid] = parent != processes_.end() ? parent->second : Process{stated_};
}

ObjectWatcher::Interest ObjectWatcher::interest_in(FunctionId id) {
  Interest& interest = interests_[id];
  if (interest != Interest::kUnknown) return interest;
  const Function& function = context_.code.functions[id];
  const Image& image = symbolizer_.image(function.module);
  if (function.name.starts_with("__xray_register_dso")) return interest = Interest::kRegisters;
  return interest = !image.sleds().empty() && image.file().elf->is_program() ? Interest::kInProgram
                                                                             : Interest::kNone;
}

void ObjectWatcher::note_registration(const Record& enter) {
  std::optional<ModuleId>& caller = registering_[enter.moment.thread];
  const Function& function = context_.code.functions[enter.function];
  if (function.role == Role::kPltStub) {
    caller = function.module;
    return;
  }
  if (!caller && enter.call_site == kNoSite) return;
  Process& process = process_of(enter.moment.thread);
  process.objects.emplace(++process.registered,
                          caller ? *caller : symbolizer_.image_of(enter.call_site).module());
  caller.reset();
}

void ObjectWatcher::add(const Record& record) {
  if (record.is_exit() && record.via == ViaKind::kExec)
    process_of(record.moment.thread).awaits_program = true;
  if (record.kind != RecordKind::kEnter) return;
  const Interest interest = interest_in(record.function);
  if (interest == Interest::kNone) return;
  Process& process = process_of(record.moment.thread);
  // After an exec the old table is kept until the new program shows XRay code, because the old
  // program's log may need it.
  if (process.awaits_program) process = {stated_};
  if (interest == Interest::kRegisters) {
    note_registration(record);
  } else {
    process.objects.emplace(0, context_.code.functions[record.function].module);
  }
}

std::optional<uint32_t> ObjectWatcher::number_of(ModuleId module, ThreadId thread) {
  const ObjectTable& objects = process_of(thread).objects;
  for (const auto& [number, its_module] : std::views::reverse(objects)) {
    if (its_module == module) return number;
  }
  return std::nullopt;
}

const ObjectTable& ObjectWatcher::objects_of(int32_t pid) const {
  if (const auto found = processes_.find(pid); found != processes_.end())
    return found->second.objects;
  const ObjectTable* fullest = &stated_;
  for (const auto& [any_pid, process] : processes_) {
    if (process.objects.size() > fullest->size()) fullest = &process.objects;
  }
  return *fullest;
}

}  // namespace pt2calls::xray
