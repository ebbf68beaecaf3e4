#include "cli/progress_meter.h"

#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <utility>

#include "base/text.h"

namespace pt2calls {
namespace {

void rewrite_line(const std::string& text) {
  static_cast<void>(std::fputs(("\r\x1b[K" + text).c_str(), stderr));
}

}  // namespace

void ProgressMeter::erase() {
  if (std::exchange(is_shown_, false)) rewrite_line("");
}

void ProgressMeter::show(const DecodeProgress& progress) {
  if (progress.bytes_done == progress.bytes) {
    erase();
    return;
  }
  const auto now = std::chrono::steady_clock::now();
  if (now < next_update_ || progress.bytes_done == 0) return;
  next_update_ = now + std::chrono::milliseconds(200);
  const double rate = static_cast<double>(progress.bytes_done) / progress.seconds;
  rewrite_line(fmt::format(
      "pt2calls: {}% decoded, {}/s, {:.0f} s left", 100 * progress.bytes_done / progress.bytes,
      format_size(static_cast<uint64_t>(rate)),
      std::ceil(static_cast<double>(progress.bytes - progress.bytes_done) / rate)));
  is_shown_ = true;
}

}  // namespace pt2calls
