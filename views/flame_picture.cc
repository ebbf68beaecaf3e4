#include "views/flame_picture.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "views/flame_script.h"

namespace pt2calls {
namespace {

constexpr size_t kHeaderHeight = 88;
constexpr size_t kRowHeight = 18;
// Truncates a label for a viewer that runs no script, assuming a window of 1,000 pixels.
std::string fitted(std::string_view label, double percent) {
  constexpr double kPixelsPerPercent = 10;
  constexpr double kPixelsPerLetter = 7.3;
  const auto room =
      static_cast<size_t>(std::max(0.0, ((percent * kPixelsPerPercent) - 6) / kPixelsPerLetter));
  if (label.size() <= room) return std::string(label);
  if (room < 3) return "";
  size_t end = room - 1;
  while ((label[end] & 0xc0) == 0x80) --end;
  return std::string(label.substr(0, end)) + "…";
}

constexpr std::string_view kFlameHead = R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{}" font-family="sans-serif" font-size="12">
<style>
#frames svg {{ cursor: pointer }}
#frames text {{ font-family: monospace }}
#frames rect {{ stroke: white; stroke-width: 0.5 }}
#frames svg:hover rect {{ stroke: black; stroke-width: 2 }}
#frames .match rect {{ fill: #f0f }}
#frames .above {{ opacity: 0.5 }}
#frames .hidden {{ display: none }}
</style>
<rect width="100%" height="100%" fill="white"/>
<text x="8" y="18">{}</text>
<text x="8" y="38">{}</text>
<foreignObject x="8" y="46" width="220" height="24"><input xmlns="http://www.w3.org/1999/xhtml" id="search" placeholder="Search" size="20"/></foreignObject>
<text id="matched" x="220" y="62"/>
<text id="hovered" x="8" y="82">Click a frame to zoom in. Escape zooms out.</text>
<g id="frames">
)svg";

std::string xml_text(std::string_view printable_text) {
  std::string text;
  for (size_t at = 0; at < printable_text.size(); ++at) {
    const std::string_view rest = printable_text.substr(at);
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {  // XML forbids these two.
      text += "\uFFFD";
      at += 2;
    } else if (std::string_view("<>&\"\n").find(rest.front()) != std::string_view::npos) {
      text += fmt::format("&#{};", int{rest.front()});
    } else {
      text += rest.front();
    }
  }
  return text;
}

}  // namespace

void write_flame_picture(const FlamePicture& picture, OutputFile& out) {
  std::string legend;
  for (const auto& [colour, meaning] : picture.legend)
    legend += fmt::format(R"svg(<tspan fill="{}">■</tspan> {} )svg", colour, xml_text(meaning));
  out.write(fmt::format(kFlameHead,
                        kHeaderHeight + ((picture.frames.back().depth + 2) * kRowHeight),
                        xml_text(picture.title), legend));
  const auto percent =
      [whole = static_cast<double>(std::max<uint64_t>(picture.frames.front().width, 1))](
          uint64_t part) { return 100 * static_cast<double>(part) / whole; };
  // The script fits the text to the window, and again after each zoom.
  for (const FlamePicture::Frame& frame : picture.frames) {
    out.write(fmt::format(
        R"(<svg x="{:.4f}%" y="{}" width="{:.4f}%" height="{}" data-left="{}" data-total="{}"><title>{}&#10;{}</title>)"
        R"(<rect width="100%" height="100%" fill="{}"/><text x="3" y="13">{}</text></svg>)"
        "\n",
        percent(frame.left), kHeaderHeight + (frame.depth * kRowHeight), percent(frame.width),
        kRowHeight, frame.left, frame.width, xml_text(frame.label), xml_text(frame.details),
        frame.colour, xml_text(fitted(frame.label, percent(frame.width)))));
  }
  out.write(fmt::format("</g>\n<script><![CDATA[\n{}]]></script>\n</svg>\n", kFlameScript));
}

}  // namespace pt2calls
