#include "base/text_file.h"

#include <iconv.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.h"
#include "base/mapped_file.h"

namespace pt2calls {
namespace {

std::string from_utf16(std::string text, const std::string& path) {
  std::string utf8(2 * text.size(), '\0');
  char* from = text.data();
  char* to = utf8.data();
  size_t unread = text.size();
  size_t room = utf8.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (std::bit_cast<intptr_t>(converter) != -1) {
    iconv(converter, &from, &unread, &to, &room);
    iconv_close(converter);
  }
  if (unread > 0) throw Error("{}: cannot read it as UTF-16. Save it as UTF-8.", path);
  utf8.resize(utf8.size() - room);
  return utf8;
}

}  // namespace

std::vector<std::string> lines_of_text_file(const std::string& path) {
  const MappedFile file = MappedFile::open_input(path);
  std::string text(file.bytes().begin(), file.bytes().end());
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    text = from_utf16(std::move(text), path);
  if (text.find('\0') != std::string::npos) throw Error("{}: this is no text in UTF-8", path);
  std::vector<std::string> lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    // Concatenated files can have a byte order mark on a later line too.
    if (text.compare(start, 3, "\xef\xbb\xbf") == 0) start += 3;
    lines.push_back(text.substr(start, end - start));
    start = end + (text.compare(end, 2, "\r\n") == 0 ? 2 : 1);
  }
  return lines;
}

}  // namespace pt2calls
