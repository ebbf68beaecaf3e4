#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace pt2calls {
namespace {

bool is_harmless(uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
  const bool changes_direction =
      (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  const bool no_character =
      (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
  return !control && !changes_direction && !no_character;
}

// The length of the well-formed, harmless character that `text` starts with, or 0.
size_t harmless_character_length(Bytes text) {
  const size_t length = std::countl_one(text[0]);
  if (length == 0) return is_harmless(text[0]) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = text[0] & (0x7fU >> length);
  for (const uint8_t byte : text.subspan(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  constexpr std::array<uint32_t, 5> kLowestCode{0, 0, 0x80, 0x800, 0x10000};
  return code >= kLowestCode[length] && is_harmless(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const size_t length = harmless_character_length(as_bytes(text));
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string to_hex(Bytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

std::string base_name(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string shell_quoted(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+./=:,@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string result = "'";
  for (const char c : text) result += c == '\'' ? "'\\''" : std::string(1, c);
  return result + "'";
}

std::string format_duration(uint64_t ns) {
  // The tree calls this for every line, so the text is put together by hand, from its end.
  std::array<char, 32> text{};
  size_t start = text.size();
  const auto prepend = [&](std::string_view part) {
    part.copy(&text[start -= part.size()], part.size());
  };
  const bool is_fraction = ns >= 1000;
  if (ns >= 1'000'000'000) {
    ns /= 1'000'000;
    prepend(" s");
  } else if (ns >= 1'000'000) {
    ns /= 1000;
    prepend(" ms");
  } else {
    prepend(is_fraction ? " us" : " ns");
  }
  for (int digits = 0; ns > 0 || digits == 0; ns /= 10, ++digits) {
    if (is_fraction && digits == 3) text[--start] = '.';
    text[--start] = static_cast<char>('0' + (ns % 10));
  }
  return {&text[start], text.size() - start};
}

std::string format_size(uint64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  auto size = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB"}) {
    if (size < 1024) return fmt::format("{:.1f} {}", size, unit);
    size /= 1024;
  }
  return fmt::format("{:.1f} GiB", size);
}

std::string counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace pt2calls
