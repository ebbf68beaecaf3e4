#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/record.h"

namespace pt2calls {

// Prefixes a glob that may also match a function's name without its outer scopes. A command-line
// argument cannot contain this character.
inline constexpr char kPartialNameMark = '\0';
std::string as_typed(const std::string& glob);

// Globs that a user gave for one kind of name. Each also matches its own text literally, so that
// `operator[]` works.
class Patterns {
 public:
  explicit Patterns(std::vector<std::string> globs) : globs_(std::move(globs)) {}

  [[nodiscard]] bool empty() const { return globs_.empty(); }
  [[nodiscard]] bool match(std::span<const std::string> spellings) const;
  [[nodiscard]] bool match_text(const std::string& text) const { return match({&text, 1}); }
  [[nodiscard]] bool match_function(const Function& function) const;
  [[nodiscard]] bool match_module(const Module& module) const;

 private:
  std::vector<std::string> globs_;
};

// The spellings of the function's name, its readable name and each alias.
std::vector<std::array<std::string, 3>> all_spellings_of(const Function& function);
// The module's path, its name, and its name without `.so.6` or brackets.
std::array<std::string, 3> spellings_of(const Module& module);

// Caches the result of a predicate for each id.
template <typename Id>
class Verdicts {
 public:
  explicit Verdicts(std::function<bool(Id)> judge) : judge_(std::move(judge)) {}

  bool operator[](Id id) {
    std::optional<bool>& verdict = verdicts_[id];
    if (!verdict) verdict = judge_(id);
    return *verdict;
  }

 private:
  std::function<bool(Id)> judge_;
  PerId<Id, std::optional<bool>> verdicts_;
};

Verdicts<FunctionId> functions_matching(const std::vector<std::string>& globs,
                                        const CodeTables& code);
Verdicts<SiteId> probes_matching(const std::vector<std::string>& globs, CodeNotes& notes);

}  // namespace pt2calls
