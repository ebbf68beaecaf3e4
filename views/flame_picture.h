#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/output_file.h"

namespace pt2calls {

// Browsers draw this many frames in a few seconds.
inline constexpr size_t kMostFlameFrames = 20'000;

// A flame graph that is ready to be drawn. All its text is printable.
struct FlamePicture {
  struct Frame {
    uint64_t left = 0;
    uint64_t width = 0;
    size_t depth = 0;
    std::string label;
    std::string details;  // A second line may have the full name.
    std::string colour;
  };

  std::string title;
  std::vector<std::pair<std::string, std::string>> legend;  // Colours and their meanings.
  std::vector<Frame> frames;                                // By depth. The first is the whole.
};

// As an SVG that can zoom and search.
void write_flame_picture(const FlamePicture& picture, OutputFile& out);

}  // namespace pt2calls
