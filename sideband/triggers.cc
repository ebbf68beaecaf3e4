#include "sideband/triggers.h"

#include "base/byte_reader.h"

namespace pt2calls {
namespace {

// The triggers come first, then their number, and then this.
constexpr std::string_view kTrailerMark = "PT2CTRG1";

}  // namespace

std::string trailer_with(std::span<const Trigger> triggers) {
  std::string trailer;
  for (const Trigger& trigger : triggers) trailer += raw_bytes(trigger);
  return trailer.append(raw_bytes(uint64_t{triggers.size()})).append(kTrailerMark);
}

std::vector<Trigger> read_triggers(Bytes file) {
  constexpr size_t kEndSize = sizeof(uint64_t) + kTrailerMark.size();
  if (file.size() < kEndSize || !as_text(file).ends_with(kTrailerMark)) return {};
  const size_t end = file.size() - kEndSize;
  const auto count = read_at<uint64_t>(file, end);
  std::vector<Trigger> triggers(count <= end / sizeof(Trigger) ? count : 0);
  ByteReader reader(file, end - (triggers.size() * sizeof(Trigger)));
  for (Trigger& trigger : triggers) trigger = reader.read<Trigger>();
  return triggers;
}

}  // namespace pt2calls
