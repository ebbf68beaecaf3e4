#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace pt2calls {

// The job cannot be done. The text is for the user: it names the file, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Says why a job failed, in the user's terms even if a library threw the exception.
std::string failure_text(const std::exception& error);

inline std::string errno_text() { return std::generic_category().message(errno); }

}  // namespace pt2calls
