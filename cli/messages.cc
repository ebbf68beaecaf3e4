#include "cli/messages.h"

#include <cstdio>
#include <filesystem>
#include <new>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace pt2calls {

void tell(std::string_view text) {
  std::string message = "pt2calls: ";
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    message += printable(text.substr(0, end)) + "\n  ";
    text.remove_prefix(end + 1);
  }
  message += printable(text) + "\n";
  static_cast<void>(std::fputs(message.c_str(), stderr));  // There is nowhere to report a failure.
}

void tell_failure(const std::exception& error) {
  if (dynamic_cast<const Error*>(&error) != nullptr) {
    tell(error.what());
  } else if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    tell("out of memory");
  } else if (const auto* file = dynamic_cast<const std::filesystem::filesystem_error*>(&error)) {
    // Making a path absolute fails if the current folder is gone, and may not say which path it
    // was.
    std::error_code no_folder;
    static_cast<void>(std::filesystem::current_path(no_folder));
    tell(fmt::format("{}: {}", no_folder ? "the current folder" : file->path1().string(),
                     file->code().message()));
  } else if (const auto* refusal = dynamic_cast<const std::system_error*>(&error)) {
    tell("the system refused a thread or another resource: " + refusal->code().message() +
         ". Try --jobs 1.");
  } else {
    tell(
        "an internal check failed. This is a fault in pt2calls; please report it with the command "
        "and its input.");
  }
}

}  // namespace pt2calls
