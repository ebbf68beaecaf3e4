#pragma once

#include <string>
#include <vector>

#include "model/record.h"

namespace pt2calls {

enum class NameLength : uint8_t { kShort, kFull };

// The names to show for a set of functions. A short name is lengthened only where two of them would
// look alike.
class ShownNames {
 public:
  ShownNames(const std::vector<FunctionId>& functions, const CodeTables& code, NameLength length);

  // The name is printable. `function` must be one of those given to the constructor.
  [[nodiscard]] const std::string& operator[](FunctionId function) const {
    return names_.values()[index_of(function)];
  }

 private:
  PerId<FunctionId, std::string> names_;
};

}  // namespace pt2calls
