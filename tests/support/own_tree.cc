#include "tests/support/own_tree.h"

#include <algorithm>
#include <array>
#include <vector>

#include "tests/support/scratch.h"

namespace pt2calls::test {
namespace {

constexpr size_t kMargin = 14;

bool is_start_up_code(std::string_view name) {
  constexpr std::array<std::string_view, 7> kNames{"_start",
                                                   "_init",
                                                   "_fini",
                                                   "frame_dummy",
                                                   "register_tm_clones",
                                                   "deregister_tm_clones",
                                                   "__do_global_dtors_aux"};
  if (name.starts_with("=> ")) name.remove_prefix(3);
  return std::ranges::count(kNames, name) > 0;
}

}  // namespace

std::string own_tree(const std::string& tree) {
  struct Ancestor {
    bool is_own = false;
    size_t shown = 0;  // With itself.
  };
  std::string result;
  std::vector<Ancestor> ancestors;
  for (const std::string& line : lines_of(tree)) {
    if (line.starts_with("thread ") && !result.empty()) result += "\n";
    const size_t module = line.rfind("  [");
    if (module == std::string::npos) continue;
    const size_t start = line.find_first_not_of(' ', kMargin);
    ancestors.resize((start - kMargin) / 2);
    const Ancestor parent = ancestors.empty() ? Ancestor{} : ancestors.back();
    std::string name = line.substr(start, module - start);
    const size_t arrow = name.find(" -> ");
    const std::string_view module_name = std::string_view(line).substr(module + 3);
    const bool is_own = !is_start_up_code(name) && (module_name.starts_with("sample]") ||
                                                    module_name.starts_with("libfirst") ||
                                                    module_name.starts_with("libsecond"));
    // Some compilers clear structures with memset.
    const bool is_shown = arrow == std::string::npos ? is_own
                                                     : parent.is_own && !name.starts_with("=> ") &&
                                                           !name.starts_with("memset");
    if (is_shown) {
      result += std::string(2 * parent.shown, ' ') + name.substr(0, arrow) +
                line.substr(line.find(']', module) + 1) + "\n";
    }
    ancestors.push_back({is_own, parent.shown + (is_shown ? 1 : 0)});
  }
  return result;
}

}  // namespace pt2calls::test
