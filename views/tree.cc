#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "views/calls_views.h"
#include "views/tree_folder.h"
#include "views/tree_printer.h"
#include "views/tree_spool.h"

namespace pt2calls {
namespace {

class TreeView final : public RecordSink {
 public:
  TreeView(const TraceContext& context, ViewOptions options, OutputFile& out)
      : context_(context), options_(std::move(options)), out_(out) {}

  [[gnu::flatten]] void consume(std::span<const Record> records) override {
    for (const Record& record : records) {
      ThreadState& thread = threads_[record.moment.thread];
      const std::optional<TailExit> before = std::exchange(thread.tail_exit, std::nullopt);
      if (record.kind == RecordKind::kEnter) {
        on_enter(record, thread, before);
      } else if (record.is_exit()) {
        on_exit(record, thread);
      } else if (record.kind == RecordKind::kThread && !std::exchange(thread.is_listed, true)) {
        first_moments_.push_back(record.moment);
      } else {
        spool_.append(record.moment.thread, {.length = record.moment.time.value,
                                             .probe = record.call_site,
                                             .depth = thread.depth(),
                                             .kind = record.kind,
                                             .cause = record.cause});
      }
    }
  }

  void finish() override {
    TreePrinter printer(context_, options_, out_);
    for (const Moment& first : first_moments_) {
      printer.begin_thread(first);
      TreeFolder folder(options_.folds_roots, [&](const TreeLine& line, uint64_t repeats) {
        printer.print(line, repeats);
      });
      spool_.read(first.thread, [&](std::span<const TreeLine> lines) {
        for (const TreeLine& line : lines) {
          if (options_.folds) {
            folder.add(line);
          } else {
            printer.print(line, 1);
          }
        }
      });
      folder.finish();
    }
  }

 private:
  struct OpenLine {
    TreeLine line;
    uint64_t number = 0;
    uint64_t start = 0;
    bool awaits_resolver = false;  // A stub's line, kept open while the resolver runs.
  };

  struct TailExit {
    OpenLine closed;
    uint64_t insns = 0;
  };
  struct ThreadState {
    std::vector<OpenLine> open;
    std::optional<TailExit> tail_exit;  // If the last record was one.
    bool is_listed = false;

    [[nodiscard]] uint32_t depth() const { return static_cast<uint32_t>(open.size()); }
  };

  void on_enter(const Record& record, ThreadState& thread, const std::optional<TailExit>& before) {
    // A filter may have dropped the function that jumped here.
    const bool follows_jumper =
        record.via == ViaKind::kJump && before && before->insns == record.moment.insns;
    if (follows_jumper &&
        context_.code.functions[before->closed.line.function].role == Role::kPltStub) {
      OpenLine& stub = thread.open.emplace_back(before->closed);
      stub.awaits_resolver = record.is_resolver;
      if (!record.is_resolver) {
        stub.line.function = record.function;
        return;
      }
    }
    const TreeLine line{
        .function = record.function,
        .stub = record.function,
        .depth = thread.depth(),
        .entered = record.via == ViaKind::kJump && !follows_jumper ? ViaKind::kCall : record.via,
        .is_guess = record.guess,
        .is_resolver = record.is_resolver};
    thread.open.push_back(
        {line, spool_.append(record.moment.thread, line), context_.reading_at(record.moment)});
  }

  void on_exit(const Record& record, ThreadState& thread) {
    do {
      OpenLine closed = thread.open.back();
      thread.open.pop_back();
      closed.line.length = context_.reading_at(record.moment) - closed.start;
      closed.line.left = record.via;
      if (record.guess) closed.line.is_guess = true;
      spool_.replace(record.moment.thread, closed.number, closed.line);
      if (record.kind == RecordKind::kTailExit) thread.tail_exit = {closed, record.moment.insns};
    } while (!thread.open.empty() && thread.open.back().awaits_resolver);
  }

  const TraceContext& context_;
  ViewOptions options_;
  OutputFile& out_;
  TreeSpool spool_;
  PerId<ThreadId, ThreadState> threads_;
  std::vector<Moment> first_moments_;
};

}  // namespace

std::unique_ptr<RecordSink> make_tree_view(const TraceContext& context, const ViewOptions& options,
                                           OutputFile& out) {
  return std::make_unique<TreeView>(context, options, out);
}

}  // namespace pt2calls
