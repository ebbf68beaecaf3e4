#include "base/error.h"

#include <filesystem>
#include <new>

namespace pt2calls {

std::string failure_text(const std::exception& error) {
  if (dynamic_cast<const Error*>(&error) != nullptr) return error.what();
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return "out of memory";
  if (const auto* file = dynamic_cast<const std::filesystem::filesystem_error*>(&error)) {
    // Making a path absolute fails if the current folder is gone, and may not say which path it
    // was.
    std::error_code no_folder;
    static_cast<void>(std::filesystem::current_path(no_folder));
    return fmt::format("{}: {}", no_folder ? "the current folder" : file->path1().string(),
                       file->code().message());
  }
  if (const auto* refusal = dynamic_cast<const std::system_error*>(&error)) {
    return "the system refused a thread or another resource: " + refusal->code().message() +
           ". Try --jobs 1.";
  }
  return "an internal check failed. This is a fault in pt2calls; please report it with the command "
         "and its input.";
}

}  // namespace pt2calls
