#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/record.h"

namespace pt2calls {

// Begins a glob that may also be a function's name without its outer scopes. No argument has it.
inline constexpr char kPartialNameMark = '\0';
std::string as_typed(const std::string& glob);

// Globs that a user gave for one kind of name. Each also matches its own text, as `operator[]`.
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

// Those of each of its names.
std::vector<std::array<std::string, 3>> all_spellings_of(const Function& function);
// Its path, its name, and that without `.so.6` or brackets.
std::array<std::string, 3> spellings_of(const Module& module);

// Asks a question once for each id.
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
