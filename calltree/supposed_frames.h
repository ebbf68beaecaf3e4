#pragma once

#include <absl/hash/hash.h>

#include <memory>
#include <optional>

#include "calltree/later_facts.h"

namespace pt2calls {

enum class SupposedFrameId : uint32_t {};
inline constexpr SupposedFrameId kNoSupposedFrame{~uint32_t{0}};

// A frame in a theory of a thread's stack. Theories share their outer frames.
struct SupposedFrame {
  FunctionId function{};
  // Without one, frames that have not been seen yet may lie between it and the outer one.
  SiteId return_site = kNoSite;
  SupposedFrameId outer = kNoSupposedFrame;
  std::optional<StartId> found_at;  // The start at which it and those unseen callers are opened.
  bool is_outermost = false;        // Its thread began in it.
  ThreadProgress since;
  // For how long it has been the innermost of the frames that reach a gap.
  double own_insns = 0;
  double bits_for_unseen_callers = 0;  // Charged in advance, and given back when they are seen.
  uint64_t shape = 0;                  // A hash of this frame and its callers.
};

class SupposedFrames {
 public:
  explicit SupposedFrames(const std::shared_ptr<PageCache>& pages) : frames_(pages) {}

  SupposedFrame operator[](SupposedFrameId id) const { return frames_[index_of(id)]; }
  [[nodiscard]] uint64_t shape_of(const SupposedFrame& frame) const {
    return absl::HashOf(frame.outer == kNoSupposedFrame ? 0 : (*this)[frame.outer].shape,
                        frame.function, frame.return_site);
  }
  SupposedFrameId add(SupposedFrame frame) {
    frame.shape = shape_of(frame);
    frames_.push_back(frame);
    return static_cast<SupposedFrameId>(frames_.size() - 1);
  }

 private:
  PagedVector<SupposedFrame> frames_;
};

}  // namespace pt2calls
