#include <fmt/format.h>

#include <algorithm>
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

constexpr std::string_view kFlameHead = R"svg(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="100%" height="{}" font-family="sans-serif" font-size="12">
<style>
#frames svg {{ cursor: pointer }}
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
        if (at(child).total > too_narrow) frames.push_back({child, place.left, place.depth + 1});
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
  std::string colour_of(const Path& path) {
    std::string& colour = colours_[context().code.functions[path.function].module];
    if (colour.empty()) {
      colour = fmt::format("hsl({},75%,72%)", (30 + (137 * modules_++)) % 360);
      legend_ += fmt::format(R"(<tspan fill="{}">■</tspan> {} )", colour,
                             xml_text(printable(context().module_of(path.function).name)));
    }
    return colour;
  }

  std::string draw(const Frame& frame) {
    const Path& path = at(frame.id);
    const bool is_root = frame.id == kEmptyPath;
    const std::string name = is_root ? "all" : xml_text(label_of(path, true));
    std::string details = fmt::format("{0}{1}, {0}{2:.2f}%", path.has_guess ? "~" : "",
                                      amount(path.total), percent(path.total));
    if (!is_root)
      details += fmt::format(", {}, in {}", counted(path.calls, "call"),
                             context().module_of(path.function).name);
    if (!is_root && shows_source_)
      details += " " + text_of(context().notes.source_of(path.function));
    // The script adds a narrow frame's text when a zoom makes room for it.
    return fmt::format(
        R"(<svg x="{:.4f}%" y="{}" width="{:.4f}%" height="{}" data-left="{}" data-total="{}"><title>{}&#10;{}</title>)"
        R"(<rect width="100%" height="100%" fill="{}"/><text x="3" y="13">{}</text></svg>)"
        "\n",
        percent(frame.left), kHeaderHeight + (frame.depth * kRowHeight), percent(path.total),
        kRowHeight, frame.left, path.total, name, xml_text(printable(details)),
        is_root ? "#ddd" : colour_of(path), percent(path.total) >= 1 ? name : "");
  }

  void write() override {
    const uint64_t narrow = too_narrow();
    const std::vector<Frame> frames = lay_out(narrow);
    std::string drawn;
    for (const Frame& frame : frames) drawn += draw(frame);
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
  PerId<ModuleId, std::string> colours_;
  size_t modules_ = 0;
  std::string legend_;
};

}  // namespace

std::unique_ptr<RecordSink> make_flame_view(const TraceContext& context, const ViewOptions& options,
                                            OutputFile& out) {
  return std::make_unique<FlameView>(context, options, out);
}

}  // namespace pt2calls
