#include "cli/messages.h"

#include <cstdio>
#include <string>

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

}  // namespace pt2calls
