#include "calltree/calltree.h"

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "calltree/rules.h"

namespace pt2calls {
namespace {

class Dispatcher final : public TransferSink {
 public:
  Dispatcher(CodeTables& code, CodeFacts& facts, std::span<const Thread> threads, Scene::Pass pass)
      : scene_(code, facts, threads, std::move(pass)) {}

  void consume(const Stretch& stretch) override {
    scene_.select(stretch.thread, stretch.cpu, stretch.off_cpu_ns);
    const std::vector<Frame>& frames = scene_.frames();
    for (const Transfer& transfer : stretch.transfers) {
      scene_.step_to(transfer.time, stretch.insns_base + transfer.insns);
      // Nearly all transfers are one of these two, which no rule has anything to say about.
      if (transfer.kind == TransferKind::kCall && !frames.empty() &&
          frames.back().function != transfer.function && scene_.is_plain(transfer.function)) {
        scene_.call_plain(transfer);
      } else if (transfer.kind == TransferKind::kReturn && frames.size() > 1 &&
                 frames.back().return_site == transfer.to && !frames.back().is_watched &&
                 frames.end()[-2].function == transfer.function) {
        scene_.exit_plain(ViaKind::kReturn);
      } else {
        apply_rules(transfer);
      }
    }
    scene_.thread().last_seen = scene_.now();
  }

  // Threads that were still alive stay in their frames until the trace ends.
  GapCounts finish() {
    const PerfTime end = scene_.now().time;
    for (uint32_t index = 0; index < scene_.threads().size(); ++index) {
      const Moment last = scene_.state_of(ThreadId{index}).last_seen;
      scene_.select(ThreadId{index}, last.cpu, last.off_cpu_ns);
      scene_.step_to(end, last.insns);
      end_program(scene_, ViaKind::kEnd);
    }
    scene_.flush();
    return scene_.gaps();
  }

 private:
  void apply_rules(const Transfer& transfer) {
    switch (transfer.kind) {
      case TransferKind::kCall:
        return on_call(scene_, transfer);
      case TransferKind::kReturn:
        return on_return(scene_, transfer);
      case TransferKind::kJump:
      case TransferKind::kIndirectJump:
        return on_jump(scene_, transfer);
      case TransferKind::kMarker:
        return scene_.write_mark(RecordKind::kMarker, transfer);
      case TransferKind::kProbe:
        return scene_.write_mark(RecordKind::kProbe, transfer);
      case TransferKind::kInstruction:
        return scene_.write_mark(RecordKind::kInstruction, transfer);
      case TransferKind::kStart:
        return on_start(transfer);
      case TransferKind::kStop:
      case TransferKind::kInterrupt:
        return on_stop(scene_, transfer);
      case TransferKind::kTsxBegin:
      case TransferKind::kTsxCommit:
      case TransferKind::kTsxAbort:
        return on_transaction(scene_, transfer);
      case TransferKind::kGap:
        announce();
        return on_gap(scene_, transfer.cause);
      case TransferKind::kFork:
        return on_fork(scene_);
      case TransferKind::kExec:
        end_program(scene_, ViaKind::kExec);
        [[fallthrough]];
      case TransferKind::kRename:
        if (scene_.thread().is_announced) scene_.write_thread();
        return;
      case TransferKind::kThreadExit:
        return end_program(scene_, ViaKind::kEnd);
    }
  }

  void announce() {
    if (!std::exchange(scene_.thread().is_announced, true)) scene_.write_thread();
  }

  void on_start(const Transfer& start) {
    announce();
    switch (scene_.thread().phase) {
      case ThreadState::Phase::kRunning:
        return on_resume(scene_, start);
      case ThreadState::Phase::kInGap:
        return on_start_after_gap(scene_, start);
      default:
        return on_first_start(scene_, start);
    }
  }

  Scene scene_;
};

}  // namespace

GapCounts build_records(const TransferSource& source, CodeTables& code, CodeFacts& facts,
                        std::span<const Thread> threads, RecordSink& sink) {
  const auto run = [&](Scene::Pass pass) {
    const bool looks_ahead = pass.notes != nullptr;
    const auto dispatcher = std::make_unique<Dispatcher>(code, facts, threads, std::move(pass));
    source(*dispatcher, looks_ahead);
    return dispatcher->finish();
  };
  const GapCounts gaps = run({.sink = &sink, .look_ahead = [&] {
                                Hindsight notes;
                                run({.notes = &notes});
                                return notes;
                              }});
  sink.finish();
  return gaps;
}

}  // namespace pt2calls
