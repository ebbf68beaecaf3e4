#include "filters/partial_names.h"

#include <algorithm>
#include <functional>

#include "filters/patterns.h"

namespace pt2calls {

PartialNames::PartialNames(std::vector<std::vector<std::string>*> lists, const CodeTables& code,
                           bool sees_inlined)
    : lists_(std::move(lists)), code_(code), sees_inlined_(sees_inlined) {
  for (const std::vector<std::string>* list : lists_)
    std::ranges::copy(*list, std::back_inserter(unmatched_));
}

const Function* PartialNames::visible_function(uint32_t index) const {
  const Function& function = code_.functions[FunctionId{index}];
  return function.is_inlined && !sees_inlined_ ? nullptr : &function;
}

bool PartialNames::are_all_exact() {
  for (; !unmatched_.empty() && functions_seen_ < code_.functions.size(); ++functions_seen_) {
    const Function* const function = visible_function(functions_seen_);
    if (function == nullptr) continue;
    const auto spellings = all_spellings_of(*function);
    std::erase_if(unmatched_, [&](const std::string& word) {
      return std::ranges::any_of(spellings, std::bind_front(&Patterns::match, Patterns({word})));
    });
  }
  return unmatched_.empty();
}

void PartialNames::complete() {
  if (are_all_exact()) return;
  for (std::vector<std::string>* list : lists_) {
    for (std::string& word : *list) {
      if (std::ranges::count(unmatched_, word) > 0) word.insert(0, 1, kPartialNameMark);
    }
  }
}

}  // namespace pt2calls
