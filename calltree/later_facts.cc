#include "calltree/later_facts.h"

#include <ranges>

namespace pt2calls {

size_t LaterFacts::packed_size() const {
  return counted_size(starts_) + counted_size(callers_) + starts_by_loss_.packed_size() +
         landings_.packed_size() + counted_size(fates_.without_return) +
         counted_size(fates_.recursive);
}

std::string LaterFacts::packed() const {
  std::string bytes;
  bytes.reserve(packed_size());
  pack_counted(starts_, bytes);
  pack_counted(callers_, bytes);
  starts_by_loss_.pack(bytes);
  landings_.pack(bytes);
  pack_counted(fates_.without_return, bytes);
  pack_counted(fates_.recursive, bytes);
  return bytes;
}

LaterFacts LaterFacts::unpacked(std::string_view bytes) {
  LaterFacts facts;
  facts.starts_.unpack(bytes);
  facts.callers_.unpack(bytes);
  facts.starts_by_loss_.unpack(bytes);
  facts.landings_.unpack(bytes);
  ExcursionFates& fates = facts.fates_;
  unpack_counted<TracePosition>(bytes, [&](TracePosition at) { fates.without_return.insert(at); });
  unpack_counted<FunctionId>(bytes, [&](FunctionId id) { fates.recursive.insert(id); });
  return facts;
}

StartId LaterFacts::add_start(TracePosition loss, SiteId site, ThreadProgress begins_at) {
  const StartId id{static_cast<uint32_t>(starts_.size())};
  starts_.push_back({.site = site, .begins_at = begins_at});
  starts_by_loss_.set(loss, id);
  return id;
}

void LaterFacts::add_caller(StartId id, const RevealedCaller& caller) {
  starts_.update(index_of(id), [&](StoredStart& start) {
    callers_.push_back({caller, start.outermost_caller});
    start.outermost_caller = static_cast<uint32_t>(callers_.size() - 1);
    ++start.callers;
  });
}

void LaterFacts::set_outermost_open_until(StartId id, ThreadProgress until) {
  if (const StoredStart start = starts_[index_of(id)]; start.callers > 0) {
    callers_.update(start.outermost_caller,
                    [&](StoredCaller& stored) { stored.caller.open_until = until; });
  } else {
    starts_.update(index_of(id), [&](StoredStart& stored) { stored.open_until = until; });
  }
}

void LaterFacts::add_expected_caller(StartId id, const RevealedCaller& caller, bool is_kept_frame) {
  starts_.update(index_of(id), [&](StoredStart& start) {
    callers_.push_back({caller, start.innermost_expected_caller});
    start.innermost_expected_caller = static_cast<uint32_t>(callers_.size() - 1);
    ++start.expected_callers;
    start.expects_kept_frame |= is_kept_frame;
  });
}

void LaterFacts::set_bridge(StartId id, const Bridge& bridge) {
  starts_.update(index_of(id), [&](StoredStart& start) { start.bridge = bridge; });
}

const UnknownStackStart& LaterFacts::start(StartId id) const {
  const auto load = [&](uint32_t link, auto&& list) {
    for (RevealedCaller& caller : list) {
      const StoredCaller node = callers_[link];
      caller = node.caller;
      link = node.next;
    }
  };
  loaded_after_.reset();
  const StoredStart stored = starts_[index_of(id)];
  loaded_.site = stored.site;
  loaded_.callers.resize(stored.callers);
  load(stored.outermost_caller, std::views::reverse(loaded_.callers));
  loaded_.expected_callers.resize(stored.expected_callers);
  load(stored.innermost_expected_caller, loaded_.expected_callers);
  loaded_.expects_kept_frame = stored.expects_kept_frame;
  loaded_.bridge = stored.bridge;
  loaded_.begins_at = stored.begins_at;
  loaded_.open_until = stored.open_until;
  return loaded_;
}

const UnknownStackStart* LaterFacts::start_after(TracePosition loss) const {
  // A fiber switch repeats this query for each candidate fiber, so the last answer is cached.
  if (loaded_after_ == loss) return &loaded_;
  const std::optional<StartId> id = starts_by_loss_.find(loss);
  if (!id) return nullptr;
  const UnknownStackStart& found = start(*id);
  loaded_after_ = loss;
  return &found;
}

}  // namespace pt2calls
