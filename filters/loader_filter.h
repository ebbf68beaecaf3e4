#pragma once

#include "filters/filter.h"

namespace pt2calls {

// Tells when a thread is in the dynamic loader's start-up, which ends with a jump to the program.
class LoaderPhase {
 public:
  // Takes each record of the thread. True for those of the frames above the loader's first.
  bool hides(const Record& record, const TraceContext& context) {
    if (record.kind == RecordKind::kEnter) {
      if (depth_ == 0) {
        depth_ =
            record.via == ViaKind::kStart && is_loader(context.module_of(record.function)) ? 1 : 0;
        return false;
      }
      const bool starts_program = depth_ == 1 && record.via == ViaKind::kJump;
      depth_ = starts_program ? 0 : depth_ + 1;
      return !starts_program;
    }
    return record.is_exit() && depth_ > 0 && --depth_ > 0;
  }

 private:
  size_t depth_ = 0;
};

// Drops all that the loader calls before the program starts.
class LoaderFilter final : public Filter {
 public:
  LoaderFilter(const TraceContext& context, RecordSink& next)
      : Filter(next), context_(context), needs_order_(next.needs_order_between_threads()) {}

  [[nodiscard]] bool needs_order_between_threads() const override { return needs_order_; }

 private:
  void take(const Record& record) override {
    if (!phases_[record.moment.thread].hides(record, context_)) keep(record);
  }

  const TraceContext& context_;
  bool needs_order_;
  PerId<ThreadId, LoaderPhase> phases_;
};

}  // namespace pt2calls
