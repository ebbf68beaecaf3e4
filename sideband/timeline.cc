#include "sideband/timeline.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>
#include <utility>

namespace pt2calls {

// Applies events in time order, knowing which tids and pids are alive.
class Timeline::Replay {
 public:
  explicit Replay(Timeline& timeline) : timeline_(timeline) { add_thread(-1, -1, add_process({})); }

  void apply(const TaskEvent& event) {
    std::visit([&](const auto& what) { this->on(event, what); }, event.what);
  }

 private:
  struct Life {
    PerfTime born;
    std::optional<PerfTime> left_cpu;
    uint64_t off_cpu_ns = 0;
    int32_t cpu = kNoCpu;
  };

  uint32_t add_process(AddressSpace space) {
    timeline_.processes_.push_back({Epoch{.space = std::move(space)}});
    return static_cast<uint32_t>(timeline_.processes_.size() - 1);
  }

  uint32_t process_with(int32_t pid) {
    if (!process_by_pid_.contains(pid)) process_by_pid_[pid] = add_process({});
    return process_by_pid_[pid];
  }

  ThreadId add_thread(int32_t pid, int32_t tid, uint32_t process) {
    const ThreadId id{static_cast<uint32_t>(timeline_.threads_.size())};
    timeline_.threads_.push_back({.pid = pid, .tid = tid});
    timeline_.process_of_thread_.push_back(process);
    timeline_.first_with_tid_.emplace(tid, id);
    lives_.emplace_back();
    if (tid >= 0) alive_[tid] = id;
    return id;
  }

  ThreadId thread_of(const TaskEvent& event) {
    const auto found = alive_.find(event.tid);
    if (found != alive_.end()) return found->second;
    return add_thread(event.pid, event.tid, process_with(event.pid));
  }

  void on(const TaskEvent& event, const TaskEvent::Mapped& mapped) {
    thread_of(event);
    std::vector<Epoch>& epochs = timeline_.processes_[process_with(event.pid)];
    const Mapping& mapping = mapped.mapping;
    const AddressSpace& before = epochs.back().space;
    const std::optional<CodeVersionId> old = before.version_of(mapping.module);
    // mprotect is reported as a mapping: once to make code writable, and once to undo that.
    const bool begins_rewrite = old && mapping.is_writable;
    const bool ends_rewrite = !mapping.is_writable && before.has_writable_code_in(mapping);
    const bool undoes_rewrites =
        old && !ends_rewrite && timeline_.versions_[index_of(*old)].previous;
    if (before.conflicts_with(mapping) || begins_rewrite || undoes_rewrites) {
      epochs.push_back({event.time, epochs.back().execs, before});
    }
    AddressSpace& space = epochs.back().space;
    space.map(mapping);
    if (!old || begins_rewrite || undoes_rewrites) {
      space.set_version(mapping.module,
                        CodeVersionId{static_cast<uint32_t>(timeline_.versions_.size())});
      timeline_.versions_.push_back(
          {mapping.module, event.time, begins_rewrite ? old : std::nullopt});
    }
  }

  void on(const TaskEvent& event, const TaskEvent::Named& named) {
    const ThreadId thread = thread_of(event);
    timeline_.threads_[index_of(thread)].names.push_back({event.time, named.comm});
    if (named.by_exec) {
      std::vector<Epoch>& epochs = timeline_.processes_[process_with(event.pid)];
      epochs.push_back({event.time, epochs.back().execs + 1, {}});
      // A thread that execs takes its leader's tid, with no switch record to show it.
      take_cpu(event, thread);
    } else {
      timeline_.life_events_.push_back({event.time, thread, TransferKind::kRename});
    }
  }

  void on(const TaskEvent& event, const TaskEvent::Forked& forked) {
    if (forked.existed_before) {
      thread_of(event);
      return;
    }
    const ThreadId parent = thread_of({.pid = forked.parent_pid, .tid = forked.parent_tid});
    if (event.pid != forked.parent_pid) {
      const uint32_t process = add_process(timeline_.epochs_of(parent).back().space);
      process_by_pid_[event.pid] = process;
    }
    const ThreadId child = add_thread(event.pid, event.tid, process_with(event.pid));
    Thread& thread = timeline_.threads_[index_of(child)];
    thread.parent = parent;
    lives_[index_of(child)].born = event.time;
    thread.names.push_back({event.time, timeline_.threads_[index_of(parent)].comm_at(event.time)});
    timeline_.life_events_.push_back({event.time, child, TransferKind::kFork});
  }

  void on(const TaskEvent& event, TaskEvent::Exited /*exited*/) {
    const auto found = alive_.find(event.tid);
    if (found == alive_.end()) return;
    const ThreadId thread = found->second;
    alive_.erase(found);
    if (lives_[index_of(thread)].cpu == kNoCpu) doubt_absence(thread, event.time);
    // An exiting task gets no switch-out record.
    free_cpu(lives_[index_of(thread)].cpu, event.time);
    timeline_.life_events_.push_back({event.time, thread, TransferKind::kThreadExit});
  }

  void on(const TaskEvent& event, TaskEvent::SwitchedIn /*switched*/) {
    // System-wide switch records also name tasks that were never traced.
    if (event.tid >= 0 && process_by_pid_.contains(event.pid)) {
      take_cpu(event, thread_of(event));
    } else if (lost_until_ != PerfTime{}) {
      give_cpu_to_unknown(event);  // Its fork may be among the lost records.
    } else {
      free_cpu(event.cpu, event.time);
    }
  }

  void on(const TaskEvent& event, TaskEvent::SwitchedOut /*switched*/) {
    free_cpu(event.cpu, event.time);
  }

  void on(const TaskEvent& event, TaskEvent::Lost lost) {
    lost_until_ = std::max(lost_until_, lost.until);
    give_cpu_to_unknown(event);
  }

  void on(const TaskEvent& event, const TaskEvent::Generated& generated) {
    std::vector<Epoch>& epochs = timeline_.processes_[process_with(event.pid)];
    const bool is_first = known_jits_.insert(generated.view.code.get()).second;
    if (!is_first && !epochs.back().space.shows(*generated.view.code)) return;  // An exec ended it.
    if (!is_first) epochs.push_back({event.time, epochs.back().execs, epochs.back().space});
    epochs.back().space.show(generated.view);
  }

  void give_cpu_to_unknown(const TaskEvent& event) {
    free_cpu(event.cpu, event.time);
    timeline_.slices_[event.cpu].push_back({.from = event.time, .thread = kUnknownThread});
  }

  // A thread that was on no known CPU while records were lost may have run meanwhile.
  void doubt_absence(ThreadId thread, PerfTime back_at) {
    const Life& life = lives_[index_of(thread)];
    if (lost_until_ == PerfTime{} || back_at == PerfTime{} ||
        life.left_cpu.value_or(life.born) > lost_until_)
      return;
    timeline_.life_events_.push_back({back_at - 1, thread, TransferKind::kGap});
  }

  void take_cpu(const TaskEvent& event, ThreadId thread) {
    Life& life = lives_[index_of(thread)];
    if (event.cpu == kNoCpu || life.cpu == event.cpu) return;
    free_cpu(life.cpu, event.time);
    free_cpu(event.cpu, event.time);
    doubt_absence(thread, event.time);
    if (life.left_cpu) life.off_cpu_ns += event.time - *life.left_cpu;
    life.cpu = event.cpu;
    timeline_.slices_[event.cpu].push_back({event.time, PerfTime::max(), thread, life.off_cpu_ns});
  }

  void free_cpu(int32_t cpu, PerfTime time) {
    const auto found = timeline_.slices_.find(cpu);
    if (found == timeline_.slices_.end()) return;
    Slice& slice = found->second.back();
    if (slice.until != PerfTime::max()) return;
    slice.until = time;
    lives_[index_of(slice.thread)].left_cpu = time;
    lives_[index_of(slice.thread)].cpu = kNoCpu;
  }

  Timeline& timeline_;
  std::vector<Life> lives_;
  PerfTime lost_until_;
  std::set<const GeneratedCode*> known_jits_;
  absl::flat_hash_map<int32_t, ThreadId> alive_;
  absl::flat_hash_map<int32_t, uint32_t> process_by_pid_;
};

Timeline::Timeline(const TaskEvents& events) {
  // Events are large, and a busy machine has millions, so only their keys are sorted.
  std::vector<std::pair<PerfTime, const TaskEvent*>> order;
  order.reserve(events.size());
  for (const TaskEvent& event : events) order.emplace_back(event.time, &event);
  std::ranges::stable_sort(order, {}, &decltype(order)::value_type::first);
  Replay replay(*this);
  for (const auto& [time, event] : order) replay.apply(*event);
}

Timeline Timeline::of_one_space(AddressSpace space) {
  Timeline timeline;
  timeline.processes_.front().front().space = std::move(space);
  return timeline;
}

std::optional<Address> Timeline::address_of(ThreadId thread, PerfTime time, ModuleId module,
                                            FileOffset offset) const {
  const auto address_in = [&](const Epoch& epoch) {
    const Mapping* best = nullptr;
    for (const Mapping& mapping : epoch.space.mappings()) {
      if (mapping.module != module || offset - mapping.offset >= mapping.end - mapping.start)
        continue;
      // Nothing reports that a library was unloaded, so the last loading counts.
      if (best == nullptr ||
          (mapping.since <= time && (mapping.since > best->since || best->since > time)))
        best = &mapping;
    }
    return best == nullptr ? std::nullopt : std::optional(best->start + (offset - best->offset));
  };
  const std::span<const Epoch> epochs = epochs_of(thread);
  std::optional<Address> address =
      address_in(*std::prev(std::ranges::upper_bound(epochs, time, {}, &Epoch::since)));
  for (size_t i = epochs.size(); !address && i-- > 0;) address = address_in(epochs[i]);
  return address;
}

std::span<const Epoch> Timeline::epochs_of(ThreadId thread) const {
  return processes_[process_of_thread_[index_of(thread)]];
}

std::span<const Slice> Timeline::slices_on(int32_t cpu) const {
  const auto found = slices_.find(cpu);
  if (found == slices_.end()) return {};
  return found->second;
}

ThreadId Timeline::thread_with(int32_t tid) const {
  const auto found = first_with_tid_.find(tid);
  return found == first_with_tid_.end() ? kUnknownThread : found->second;
}

}  // namespace pt2calls
