#pragma once

#include <string>

#include "base/descriptor.h"

namespace pt2calls {

// An input that can be read at any offset, and the name that messages give it.
struct InputFile {
  Descriptor descriptor;
  std::string name;

  // Refuses all but regular files: a path from a recording may name a FIFO or a device.
  static InputFile open_regular(const std::string& path);
  // Also takes pipes, and "-" for standard input, by copying them to a temporary file.
  static InputFile open(const std::string& path);
};

}  // namespace pt2calls
