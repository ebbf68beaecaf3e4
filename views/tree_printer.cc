#include "views/tree_printer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "views/source_text.h"

namespace pt2calls {
namespace {

constexpr size_t kLengthWidth = 12;
// Deeper lines state their depth, or the text of a deep recursion would grow with its square.
constexpr uint32_t kDeepestIndent = 64;

constexpr std::string_view kBold = "\x1b[1m";
constexpr std::string_view kFaint = "\x1b[2m";
constexpr std::string_view kGapColour = "\x1b[1;37;41m";
constexpr std::string_view kUnwindColour = "\x1b[31m";
constexpr std::string_view kProbeColour = "\x1b[32m";
constexpr std::string_view kTailCallColour = "\x1b[33m";
constexpr std::string_view kSignalColour = "\x1b[35m";
constexpr std::string_view kHopColour = "\x1b[36m";

std::string_view spaces(size_t count) {
  static const std::string kSpaces(size_t{2} * (kDeepestIndent + 1), ' ');
  return {kSpaces.data(), count};
}

std::string_view note_for(ViaKind via) {
  switch (via) {
    case ViaKind::kSignal:
      return " (signal handler)";
    case ViaKind::kInferred:
      return " (already running)";
    case ViaKind::kInherited:
      return " (inherited)";
    case ViaKind::kResumed:
      return " (resumed)";
    case ViaKind::kUnwind:
      return " (unwound)";
    case ViaKind::kSuspend:
      return " (suspended)";
    case ViaKind::kExec:
      return " (ended by exec)";
    case ViaKind::kGap:
      return " (ended in a gap)";
    case ViaKind::kEnd:
      return " (did not return)";
    default:
      return "";
  }
}

}  // namespace

TreePrinter::TreePrinter(const TraceContext& context, const ViewOptions& options, OutputFile& out)
    : context_(context), options_(options), out_(out) {
  if (context.simulated) out_.write(fmt::format("# {}\n", kSimulatedNotice));
  if (!context.has_time)
    out_.write("# the recording has no time: lengths are instruction counts\n");
}

void TreePrinter::paint(std::string_view colour, std::string_view text) {
  if (text.empty()) return;
  const bool is_coloured = options_.has_colour;
  if (is_coloured) out_.write(colour);
  out_.write(text);
  if (is_coloured) out_.write("\x1b[m");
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
  if (out_.size() > 0) out_.write("\n");
  paint(kBold, title);
  out_.write("\n");
}

[[gnu::noinline]] TreePrinter::Label TreePrinter::make_label(FunctionId function) const {
  const std::string source =
      options_.shows_source ? text_of(context_.notes.source_of(function)) : "";
  return {printable(context_.code.functions[function].name),
          fmt::format("  {}{}{}", bracketed(context_.module_of(function)),
                      source.empty() ? "" : " ", printable(source))};
}

const TreePrinter::Label& TreePrinter::label_of(FunctionId function) {
  Label& label = labels_[function];
  if (label.place.empty()) label = make_label(function);
  return label;
}

void TreePrinter::print_margin(std::string_view length, uint32_t depth) {
  out_.write(spaces(kLengthWidth - std::min(kLengthWidth, length.size())));
  out_.write(length);
  out_.write(spaces(size_t{2} * (std::min(depth, kDeepestIndent) + 1)));
  if (depth > kDeepestIndent) out_.write(fmt::format("[depth {}] ", depth));
}

[[gnu::flatten]] void TreePrinter::print_call(const TreeLine& line) {
  print_margin(context_.has_time ? format_duration(line.length) : std::to_string(line.length),
               line.depth);
  if (line.is_tail_call()) paint(kTailCallColour, "=> ");
  if (line.stub != line.function) {
    paint(kHopColour, label_of(line.stub).name);
    paint(kHopColour, " -> ");
  }
  const Label& label = label_of(line.function);
  out_.write(label.name);
  paint(kFaint, label.place);
  if (line.is_resolver) paint(kHopColour, " (lazy binding)");
  paint(line.entered == ViaKind::kSignal ? kSignalColour : kFaint, note_for(line.entered));
  paint(line.left == ViaKind::kUnwind ? kUnwindColour : kFaint, note_for(line.left));
  if (line.is_guess) paint(kBold, " (guess)");
}

void TreePrinter::print_event(const TreeLine& line) {
  print_margin("", line.depth);
  if (line.kind == RecordKind::kProbe) {
    paint(kProbeColour, "* probe " + printable(context_.notes.probe_at(line.probe)));
  } else if (line.kind == RecordKind::kGap) {
    paint(kGapColour, fmt::format("-- gap: {} --", name_of(line.cause)));
  } else {
    paint(kBold, fmt::format("-- now named {} --",
                             printable(context_.thread(thread_).comm_at(PerfTime{line.length}))));
  }
}

void TreePrinter::print(const TreeLine& line, uint64_t repeats) {
  line.kind == RecordKind::kEnter ? print_call(line) : print_event(line);
  if (repeats > 1) paint(kBold, " ×" + std::to_string(repeats));
  out_.write("\n");
}

}  // namespace pt2calls
