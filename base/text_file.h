#pragma once

#include <string>
#include <vector>

namespace pt2calls {

// The lines of a file that a person wrote, as UTF-8. It may have a byte order mark, be UTF-16 with
// one, and end its lines in any system's way. Throws Error if the file is not text.
std::vector<std::string> lines_of_text_file(const std::string& path);

}  // namespace pt2calls
