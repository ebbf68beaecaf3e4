#pragma once

#include <string>
#include <vector>

#include "model/code.h"
#include "model/options.h"

namespace pt2calls {

// Lets a word that names no function stand for those whose names end with it, as `parse` does for
// `ex::parse`.
class PartialNames {
 public:
  // The lists must outlive this.
  PartialNames(std::vector<std::vector<std::string>*> lists, const CodeTables& code,
               bool sees_inlined);

  // Looks at the functions that are new in the tables. True once each word names one exactly.
  bool are_all_exact();
  // Marks the other words as partial names. The tables must have all the code that ran.
  void complete();

 private:
  [[nodiscard]] const Function* visible_function(uint32_t index) const;

  std::vector<std::vector<std::string>*> lists_;
  const CodeTables& code_;
  bool sees_inlined_;
  std::vector<std::string> unmatched_;
  uint32_t functions_seen_ = 0;
};

inline std::vector<std::vector<std::string>*> function_lists_of(RecordSelection& selection) {
  return {&selection.roots, &selection.only, &selection.exclude};
}

}  // namespace pt2calls
