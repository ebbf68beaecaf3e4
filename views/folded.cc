#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "views/paths_view.h"
namespace pt2calls {
namespace {

class FoldedView final : public PathsView {
 public:
  FoldedView(const TraceContext& context, const ViewOptions& options, OutputFile& out)
      : PathsView(context, options), out_(out) {}

 private:
  void write() override {
    std::string stack;
    // Each path that is still to be written, with the length of its parent's text.
    std::vector<std::pair<PathId, size_t>> pending{{kEmptyPath, 0}};
    while (!pending.empty()) {
      const auto [id, length] = pending.back();
      pending.pop_back();
      stack.resize(length);
      if (id != kEmptyPath) {
        std::string& name = names_[at(id).function];
        if (name.empty()) name = printable(context().code.functions[at(id).function].name);
        std::string label = label_of(at(id), name);
        std::ranges::replace(label, ';', ':');
        stack += (length == 0 ? "" : ";") + label;
      }
      uint64_t own = at(id).total;
      const std::vector<PathId> children = children_by_name(id);
      for (const PathId child : std::views::reverse(children)) {
        own -= std::min(own, at(child).total);
        pending.emplace_back(child, stack.size());
      }
      if (own == 0) continue;
      out_.write(stack);
      out_.write(fmt::format(" {}\n", own));
    }
  }

  OutputFile& out_;
  PerId<FunctionId, std::string> names_;
};

}  // namespace

std::unique_ptr<RecordSink> make_folded_view(const TraceContext& context,
                                             const ViewOptions& options, OutputFile& out) {
  return std::make_unique<FoldedView>(context, options, out);
}

}  // namespace pt2calls
