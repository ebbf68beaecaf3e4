#include "views/tree.h"

#include <optional>

#include "views/tree_printer.h"
#include "views/tree_spool.h"

namespace pt2calls {
namespace {

class TreeView final : public RecordSink {
 public:
  TreeView(const TraceContext& context, OutputFile& out) : context_(context), out_(out) {}

  void consume(std::span<const Record> records) override {
    for (const Record& record : records) {
      ThreadState& thread = threads_[record.moment.thread];
      const std::optional<OpenLine> hop = std::exchange(thread.hop, std::nullopt);
      if (record.kind == RecordKind::kEnter) {
        on_enter(record, thread, hop);
      } else if (record.is_exit()) {
        on_exit(record, thread);
      } else if (record.kind == RecordKind::kThread && !std::exchange(thread.is_listed, true)) {
        first_moments_.push_back(record.moment);
      } else {
        spool_.append(record.moment.thread, {.length = record.moment.time.value,
                                             .depth = thread.depth(),
                                             .kind = record.kind,
                                             .cause = record.cause});
      }
    }
  }

  void finish() override {
    TreePrinter printer(context_, out_);
    for (const Moment& first : first_moments_) {
      printer.begin_thread(first);
      spool_.read(first.thread, [&](std::span<const TreeLine> lines) {
        for (const TreeLine& line : lines) printer.print(line);
      });
    }
  }

 private:
  struct OpenLine {
    TreeLine line;
    uint64_t number = 0;
    uint64_t start = 0;
    bool awaits_resolver = false;  // A stub's line, kept open while the resolver runs.
  };

  struct ThreadState {
    std::vector<OpenLine> open;
    std::optional<OpenLine> hop;  // A stub's line, if the last record left it for its target.
    bool is_listed = false;

    [[nodiscard]] uint32_t depth() const { return static_cast<uint32_t>(open.size()); }
  };

  [[nodiscard]] uint64_t reading_at(const Moment& moment) const {
    return context_.has_time ? moment.time.value : moment.insns;
  }

  void on_enter(const Record& record, ThreadState& thread, const std::optional<OpenLine>& hop) {
    if (hop && record.via == Via::kJump) {
      OpenLine& stub = thread.open.emplace_back(*hop);
      stub.awaits_resolver = record.is_resolver;
      if (!record.is_resolver) {
        stub.line.function = record.function;
        return;
      }
    }
    const TreeLine line{.function = record.function,
                        .stub = record.function,
                        .depth = thread.depth(),
                        .entered = record.via,
                        .is_guess = record.guess,
                        .is_resolver = record.is_resolver};
    thread.open.push_back(
        {line, spool_.append(record.moment.thread, line), reading_at(record.moment)});
  }

  void on_exit(const Record& record, ThreadState& thread) {
    do {
      OpenLine closed = thread.open.back();
      thread.open.pop_back();
      closed.line.length = reading_at(record.moment) - closed.start;
      closed.line.left = record.via;
      if (record.guess) closed.line.is_guess = true;
      spool_.replace(record.moment.thread, closed.number, closed.line);
      if (record.kind == RecordKind::kTailExit &&
          context_.code.functions[closed.line.function].role == Role::kPltStub) {
        thread.hop = closed;
      }
    } while (!thread.open.empty() && thread.open.back().awaits_resolver);
  }

  const TraceContext& context_;
  OutputFile& out_;
  TreeSpool spool_;
  PerId<ThreadId, ThreadState> threads_;
  std::vector<Moment> first_moments_;
};

}  // namespace

std::unique_ptr<RecordSink> make_tree_view(const TraceContext& context, OutputFile& out) {
  return std::make_unique<TreeView>(context, out);
}

}  // namespace pt2calls
