#include "browser/indexes.h"

#include <algorithm>

namespace pt2calls::browser {

std::shared_ptr<const CallIndex> Indexes::find(const Frames& frames) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(made_, frames, [](const auto& one) { return one.first; });
  if (found == made_.end()) return nullptr;
  std::rotate(made_.begin(), found, found + 1);
  return made_.front().second;
}

std::shared_ptr<const CallIndex> Indexes::get(const Frames& frames, Progress& progress) {
  if (auto index = find(frames)) return index;
  const auto lock = progress.wait_for(making_, [this] { return share_made_.load(); });
  if (auto index = find(frames)) return index;
  return make(frames, setting_.open(frames), &progress);
}

void Indexes::make_first(std::unique_ptr<Subject> subject, const std::function<void()>& on_begin) {
  const std::scoped_lock lock(making_);
  on_begin();
  make(setting_.first_frames, std::move(subject), nullptr);
}

std::shared_ptr<const CallIndex> Indexes::make(const Frames& frames,
                                               std::unique_ptr<Subject> subject, Progress* client) {
  // Keep the previous index too, so that undoing a switch needs no second read.
  constexpr size_t kMostIndexes = 2;
  {
    const std::scoped_lock lock(mutex_);
    if (made_.size() == kMostIndexes) made_.pop_back();
  }
  share_made_ = 0.0F;
  Progress progress([&](std::optional<double> share) {
    share_made_ = share ? std::optional(static_cast<float>(*share)) : std::nullopt;
    if (client != nullptr) client->report(share);
    return true;
  });
  auto index = std::make_shared<const CallIndex>(std::move(subject), progress);
  const std::scoped_lock lock(mutex_);
  made_.emplace_front(frames, index);
  return index;
}

}  // namespace pt2calls::browser
