#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace pt2calls {

// Valid UTF-8 with nothing that a terminal would obey: control characters, direction overrides
// and stray bytes are spelled \xNN.
std::string printable(std::string_view text);

std::string to_hex(Bytes bytes);
std::string base_name(std::string_view path);
// A word that a POSIX shell reads back as `text`.
std::string shell_quoted(std::string_view text);

std::string format_duration(uint64_t ns);                    // "812 ns", "1.204 ms"
std::string format_size(uint64_t bytes);                     // "17 bytes", "1.5 MiB"
std::string counted(uint64_t count, std::string_view noun);  // "1 gap", "2 gaps"

}  // namespace pt2calls
