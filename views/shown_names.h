#pragma once

#include <string>
#include <vector>

#include "model/record.h"

namespace pt2calls {

enum class NameLength : uint8_t { kShort, kFull };

// What one text calls its functions. A short name is longer only where two of these would look
// alike.
class ShownNames {
 public:
  ShownNames(const std::vector<FunctionId>& functions, const CodeTables& code, NameLength length);

  // Printable. Only for those functions.
  [[nodiscard]] const std::string& operator[](FunctionId function) const {
    return names_.values()[index_of(function)];
  }

 private:
  PerId<FunctionId, std::string> names_;
};

}  // namespace pt2calls
