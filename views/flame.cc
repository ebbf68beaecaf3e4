#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "views/flame_script.h"
#include "views/paths_view.h"
#include "views/source_text.h"
namespace pt2calls {
namespace {

// Browsers draw this many frames in a few seconds.
constexpr size_t kMostFrames = 20'000;
constexpr size_t kHeaderHeight = 88;
constexpr size_t kRowHeight = 18;
// A frame's shade differs from those of its caller and of its left neighbour.
struct Shade {
  int hue_offset;
  int lightness;
};
constexpr std::array<Shade, 4> kShades{{{-12, 66}, {10, 78}, {-4, 85}, {16, 60}}};

// For a viewer that runs no script, in a window of 1,000 pixels.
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
    } else if (std::string_view("<>&\"").find(rest.front()) != std::string_view::npos) {
      text += fmt::format("&#{};", int{rest.front()});
    } else {
      text += rest.front();
    }
  }
  return text;
}

class FlameView final : public PathsView {
 public:
  FlameView(const TraceContext& context, const ViewOptions& options, OutputFile& out)
      : PathsView(context, options), shows_source_(options.shows_source), out_(out) {}

 private:
  struct Frame {
    PathId id;
    uint64_t left;
    size_t depth;
    size_t shade = 0;
  };

  // Paths of this total or less are left out.
  [[nodiscard]] uint64_t too_narrow() const {
    if (path_count() <= kMostFrames) return 0;
    std::vector<uint64_t> totals;
    totals.reserve(path_count());
    for (uint32_t id = 0; id < path_count(); ++id) totals.push_back(at(PathId{id}).total);
    std::ranges::nth_element(totals, totals.begin() + kMostFrames, std::greater());
    return totals[kMostFrames];
  }

  [[nodiscard]] std::vector<Frame> lay_out(uint64_t too_narrow) const {
    std::vector<Frame> frames{{kEmptyPath, 0, 0}};
    for (size_t next = 0; next < frames.size(); ++next) {
      Frame place = frames[next];
      for (const PathId child : children_by_name(place.id)) {
        if (at(child).total > too_narrow) {
          size_t shade = context().code.functions[at(child).function].name.size() % kShades.size();
          while (shade == place.shade || shade == frames.back().shade)
            shade = (shade + 1) % kShades.size();
          frames.push_back({child, place.left, place.depth + 1, shade});
        }
        place.left += at(child).total;
      }
    }
    return frames;
  }

  [[nodiscard]] std::string amount(uint64_t total) const {
    return context().has_time ? format_duration(total) : counted(total, "instruction");
  }

  [[nodiscard]] double percent(uint64_t part) const {
    return 100 * static_cast<double>(part) /
           static_cast<double>(std::max<uint64_t>(at(kEmptyPath).total, 1));
  }

  // Steps of the golden angle keep any number of hues apart.
  std::string colour_of(const Frame& frame) {
    const FunctionId function = at(frame.id).function;
    std::optional<int>& hue = hues_[context().code.functions[function].module];
    if (!hue) {
      hue = (30 + (137 * modules_++)) % 360;
      legend_ += fmt::format(R"svg(<tspan fill="hsl({},75%,72%)">■</tspan> {} )svg", *hue,
                             xml_text(printable(context().module_of(function).name)));
    }
    return fmt::format("hsl({},75%,{}%)", (*hue + 360 + kShades[frame.shade].hue_offset) % 360,
                       kShades[frame.shade].lightness);
  }

  std::string draw(const Frame& frame, const ShownNames& names) {
    const Path& path = at(frame.id);
    const bool is_root = frame.id == kEmptyPath;
    const std::string label = is_root ? "all" : label_of(path, names[path.function]);
    std::string details = fmt::format("{0}{1}, {0}{2:.2f}%", path.has_guess ? "~" : "",
                                      amount(path.total), percent(path.total));
    if (!is_root)
      details += fmt::format(", {}, in {}", counted(path.calls, "call"),
                             context().module_of(path.function).name);
    if (!is_root && shows_source_)
      details += " " + text_of(context().notes.source_of(path.function));
    details = xml_text(printable(details));
    if (const std::string full =
            is_root ? "" : printable(context().code.functions[path.function].shown_name());
        !is_root && full != names[path.function])
      details += "&#10;" + xml_text(full);
    // The script fits the text to the window, and again after each zoom.
    return fmt::format(
        R"(<svg x="{:.4f}%" y="{}" width="{:.4f}%" height="{}" data-left="{}" data-total="{}"><title>{}&#10;{}</title>)"
        R"(<rect width="100%" height="100%" fill="{}"/><text x="3" y="13">{}</text></svg>)"
        "\n",
        percent(frame.left), kHeaderHeight + (frame.depth * kRowHeight), percent(path.total),
        kRowHeight, frame.left, path.total, xml_text(label), details,
        is_root ? "#ddd" : colour_of(frame), xml_text(fitted(label, percent(path.total))));
  }

  void write() override {
    const uint64_t narrow = too_narrow();
    const std::vector<Frame> frames = lay_out(narrow);
    std::vector<FunctionId> functions;
    for (const Frame& frame : std::span(frames).subspan(1))
      functions.push_back(at(frame.id).function);
    const ShownNames names(functions, context().code, options().names);
    std::string drawn;
    for (const Frame& frame : frames) drawn += draw(frame, names);
    std::string title = amount(at(kEmptyPath).total) + " in all threads";
    if (narrow > 0)
      title += fmt::format("; frames of {} or less are not drawn (use --root to see them)",
                           amount(narrow));
    if (context().simulated) title += fmt::format("; {}", kSimulatedNotice);
    out_.write(fmt::format(kFlameHead, kHeaderHeight + ((frames.back().depth + 2) * kRowHeight),
                           title, legend_));
    out_.write(drawn);
    out_.write(fmt::format("</g>\n<script><![CDATA[\n{}]]></script>\n</svg>\n", kFlameScript));
  }

  bool shows_source_;
  OutputFile& out_;
  PerId<ModuleId, std::optional<int>> hues_;
  int modules_ = 0;
  std::string legend_;
};

}  // namespace

std::unique_ptr<RecordSink> make_flame_view(const TraceContext& context, const ViewOptions& options,
                                            OutputFile& out) {
  return std::make_unique<FlameView>(context, options, out);
}

}  // namespace pt2calls
