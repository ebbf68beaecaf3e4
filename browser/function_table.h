#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/record.h"

namespace pt2calls::browser {

// The functions that ran, numbered for the page. A FunctionId follows worker order, so it would
// differ from one reading to the next.
class FunctionTable {
 public:
  struct Row {
    FunctionId id{};
    std::string key;  // For URLs. It is short, and the same whichever frames are shown.
  };

  FunctionTable() = default;
  FunctionTable(std::vector<FunctionId> functions, const TraceContext& context);

  [[nodiscard]] const std::vector<Row>& rows() const { return rows_; }
  [[nodiscard]] uint32_t number_of(FunctionId id) const { return numbers_.values()[index_of(id)]; }

 private:
  std::vector<Row> rows_;
  PerId<FunctionId, uint32_t> numbers_;
};

}  // namespace pt2calls::browser
