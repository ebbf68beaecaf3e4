#include "tests/support/true_stacks.h"

#include <algorithm>

namespace pt2calls {
namespace {

constexpr uint64_t kThreadStackSize = 7 << 20;
constexpr uint64_t kOtherStackSize = 60 << 10;
// A fiber's first stack pointer is a little below the top of its stack.
constexpr uint64_t kHeadroom = 512;

}  // namespace

TruePlace TrueStacks::place_of(const Task& task, Address address) {
  const std::vector<const MappedCode*>& code = task.process->code;
  const auto found = std::find_if(code.rbegin(), code.rend(), [&](const MappedCode* mapping) {
    return mapping->holds(address);
  });
  return {found == code.rend() ? nullptr : *found, address};
}

TrueStacks::StackRegion& TrueStacks::move_to(Task& task, Address stack_pointer, bool drops_frames) {
  std::vector<StackRegion>& stacks = task.process->stacks;
  const auto holds_it = [&](const StackRegion& stack) {
    return stack.low <= stack_pointer && stack_pointer <= stack.high;
  };
  if (!task.stack || !holds_it(stacks[*task.stack])) {
    // Newest first: a new stack may lie where a dead one did.
    const auto found = std::find_if(stacks.rbegin(), stacks.rend(), holds_it);
    if (found != stacks.rend()) {
      task.stack = stacks.rend() - found - 1;
    } else {
      const bool is_own = !task.stack;
      const bool is_midway = is_own && task.thread->has_unseen_frames;
      stacks.push_back({stack_pointer - (is_own ? kThreadStackSize : kOtherStackSize),
                        stack_pointer + (is_midway ? kOtherStackSize : kHeadroom)});
      task.stack = stacks.size() - 1;
    }
  }
  StackRegion& stack = stacks[*task.stack];
  while (drops_frames && stack.top != stack.beneath && stack.top->slot < stack_pointer)
    stack.top = stack.top->caller;
  return stack;
}

void TrueStacks::on_step(const Step& step) {
  Task& task = tasks_.at(step.tid);
  task.insns += step.insns;
  task.next = step.flow == Flow::kFar ? step.last : step.next;
  const bool is_call = step.flow == Flow::kCall || step.flow == Flow::kIndirectCall;
  // A call also ends any frame whose return address it overwrites.
  // Between two branches, code may pop its return address and then take that back.
  StackRegion& stack =
      move_to(task, step.stack_pointer + (is_call ? 1 : 0), step.flow != Flow::kNext);
  if (!is_call) return;
  stack.top =
      &frames_.emplace_back(TrueFrame{stack.top, place_of(task, step.last), step.stack_pointer});
  task.thread->calls.push_back(
      {stack.top, place_of(task, step.next), place_of(task, step.end), task.insns, time_});
}

void TrueStacks::on_signal(Task& task, Address stack_pointer) {
  const std::optional<size_t> former = task.stack;
  const TrueFrame* interrupted = former ? task.process->stacks[*former].top : nullptr;
  StackRegion& stack = move_to(task, stack_pointer, true);
  if (task.stack != former) stack.beneath = interrupted;
  // The handler's return leaves the stack pointer a word higher, with the context still saved.
  stack.top =
      &frames_.emplace_back(TrueFrame{interrupted, place_of(task, task.next), stack_pointer + 8});
}

TrueStacks::Task& TrueStacks::start_task(int32_t pid, int32_t tid) {
  std::shared_ptr<Process>& process = processes_[pid];
  if (!process) process = std::make_shared<Process>();
  return tasks_[tid] = {&threads_.emplace_back(Thread{tid}), process};
}

void TrueStacks::on_action(const KernelAction& action) {
  const auto found = tasks_.find(action.tid);
  Task& task = found != tasks_.end() ? found->second : start_task(action.pid, action.tid);
  const auto add_code = [&](const MappedCode& code) {
    task.process->code.push_back(&code_.emplace_back(code));
  };
  if (const auto* attach = std::get_if<KernelAction::Attach>(&action.what)) {
    task.thread->has_unseen_frames = true;
    std::ranges::for_each(attach->code, add_code);
  } else if (const auto* code = std::get_if<MappedCode>(&action.what)) {
    add_code(*code);
  } else if (const auto* exec = std::get_if<KernelAction::Exec>(&action.what)) {
    if (exec->former_tid != action.tid) start_task(action.pid, action.tid);
    task.process = processes_[action.pid] = std::make_shared<Process>();
    task.stack.reset();
  } else if (const auto* fork = std::get_if<KernelAction::Fork>(&action.what)) {
    const bool is_process = fork->child_pid != action.pid;
    if (is_process) processes_[fork->child_pid] = std::make_shared<Process>(*task.process);
    Task& child = start_task(fork->child_pid, fork->child_tid);
    child.next = task.next;
    if (is_process) child.stack = task.stack;
    child.thread->has_unseen_frames = is_process && task.thread->has_unseen_frames;
  } else if (const auto* signal = std::get_if<KernelAction::Signal>(&action.what)) {
    on_signal(task, signal->stack_pointer);
  } else if (std::holds_alternative<KernelAction::Exit>(action.what)) {
    tasks_.erase(action.tid);
  }
}

}  // namespace pt2calls
