#include "views/tree_printer.h"

#include <fmt/core.h>

#include "base/text.h"

namespace pt2calls {
namespace {

constexpr size_t kLengthWidth = 12;
// Deeper lines state their depth, or the text of a deep recursion would grow with its square.
constexpr uint32_t kDeepestIndent = 64;

std::string_view spaces(size_t count) {
  static const std::string kSpaces(size_t{2} * (kDeepestIndent + 1), ' ');
  return {kSpaces.data(), count};
}

std::string_view note_for(Via via) {
  switch (via) {
    case Via::kSignal:
      return " (signal handler)";
    case Via::kInferred:
      return " (already running)";
    case Via::kInherited:
      return " (inherited)";
    case Via::kResumed:
      return " (resumed)";
    case Via::kUnwind:
      return " (unwound)";
    case Via::kSuspend:
      return " (suspended)";
    case Via::kExec:
      return " (ended by exec)";
    case Via::kGap:
      return " (ended in a gap)";
    case Via::kEnd:
      return " (did not return)";
    default:
      return "";
  }
}

}  // namespace

TreePrinter::TreePrinter(const TraceContext& context, OutputFile& out)
    : context_(context), out_(out) {
  if (context.simulated) out_.write(fmt::format("# {}\n", kSimulatedNotice));
  if (!context.has_time)
    out_.write("# the recording has no time: lengths are instruction counts\n");
}

void TreePrinter::begin_thread(const Moment& first) {
  thread_ = first.thread;
  const Thread& thread = context_.thread(thread_);
  std::string title = thread.tid < 0 ? "unknown thread" : fmt::format("thread {}", thread.tid);
  if (const std::string comm = thread.comm_at(first.time); !comm.empty()) {
    title += fmt::format(" ({})", printable(comm));
  }
  if (thread.pid != thread.tid) title += fmt::format(" of process {}", thread.pid);
  if (thread.parent) title += fmt::format(", started by {}", context_.thread(*thread.parent).tid);
  out_.write(fmt::format("{}{}\n", out_.size() > 0 ? "\n" : "", title));
}

const TreePrinter::Label& TreePrinter::label_of(FunctionId function) {
  Label& label = labels_[function];
  if (label.module.empty()) {
    const std::string module = printable(context_.module_of(function).name);
    label = {printable(context_.code.functions[function].name),
             module.starts_with('[') ? "  " + module : "  [" + module + "]"};
  }
  return label;
}

void TreePrinter::print_margin(std::string_view length, uint32_t depth) {
  out_.write(spaces(kLengthWidth - std::min(kLengthWidth, length.size())));
  out_.write(length);
  out_.write(spaces(size_t{2} * (std::min(depth, kDeepestIndent) + 1)));
  if (depth > kDeepestIndent) out_.write(fmt::format("[depth {}] ", depth));
}

void TreePrinter::print_call(const TreeLine& line) {
  print_margin(context_.has_time ? format_duration(line.length) : std::to_string(line.length),
               line.depth);
  if (line.entered == Via::kJump && !line.is_resolver) out_.write("=> ");
  if (line.stub != line.function) {
    out_.write(label_of(line.stub).name);
    out_.write(" -> ");
  }
  const Label& label = label_of(line.function);
  out_.write(label.name);
  out_.write(label.module);
  if (line.is_resolver) out_.write(" (lazy binding)");
  out_.write(note_for(line.entered));
  out_.write(note_for(line.left));
  out_.write(line.is_guess ? " (guess)\n" : "\n");
}

void TreePrinter::print(const TreeLine& line) {
  if (line.kind == RecordKind::kEnter) {
    print_call(line);
    return;
  }
  print_margin("", line.depth);
  out_.write(line.kind == RecordKind::kGap
                 ? fmt::format("-- gap: {} --\n", name_of(line.cause))
                 : fmt::format("-- now named {} --\n",
                               printable(context_.thread(thread_).comm_at(PerfTime{line.length}))));
}

}  // namespace pt2calls
