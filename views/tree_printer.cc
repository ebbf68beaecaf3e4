#include "views/tree_printer.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <string_view>

#include "base/text.h"
#include "views/tree_colours.h"

namespace pt2calls {
namespace {

constexpr size_t kLengthWidth = 12;
// Deeper lines print their depth as a number. Otherwise the output of a deep recursion would grow
// with the square of its depth.
constexpr uint32_t kDeepestIndent = 64;
// Most calls are shorter than this, and the texts of their lengths are ready in a table.
constexpr uint64_t kShortLengths = 4096;
// A copy of a fixed size is a few instructions with no branch, so captions are copied in pieces of
// this size, and what follows overwrites the excess.
constexpr size_t kCaptionPiece = 64;
// This holds the widest margin, a count of repeats and that excess.
constexpr size_t kRoomBesideCaption = 512;

char* put_text(std::string_view text, char* to) { return to + text.copy(to, text.size()); }

char* put_number(uint64_t number, char* to) {
  constexpr size_t kMostDigits = 20;
  return std::to_chars(to, to + kMostDigits, number).ptr;
}

char* put_length(std::string_view text, char* to) {
  std::memset(to, ' ', kLengthWidth);
  return put_text(text, to + kLengthWidth - std::min(kLengthWidth, text.size()));
}

char* put_indent(uint32_t depth, char* to) {
  static constexpr auto kSpaces = [] {
    std::array<char, size_t{2} * (kDeepestIndent + 1)> spaces{};
    spaces.fill(' ');
    return spaces;
  }();
  std::memcpy(to, kSpaces.data(), kSpaces.size());
  to += size_t{2} * (std::min(depth, kDeepestIndent) + 1);
  if (depth <= kDeepestIndent) return to;
  return put_text("] ", put_number(depth, put_text("[depth ", to)));
}

// The bracket replaces the last two spaces of the indentation.
char* put_bracket(Bracket bracket, uint32_t depth, char* to) {
  static constexpr std::array<std::string_view, 4> kSigns{"", "┌ ", "│ ", "└ "};
  return put_text(kSigns[static_cast<size_t>(bracket)], depth <= kDeepestIndent ? to - 2 : to);
}

}  // namespace

TreePrinter::TreePrinter(const std::vector<CaptionText>& captions, bool has_time, bool has_colour)
    : has_time_(has_time), has_colour_(has_colour), short_lengths_(kShortLengths) {
  for (const auto& [text, margin] : captions) {
    captions_.push_back({text_.size(), static_cast<uint32_t>(text.size()), margin});
    text_ += text;
    room_for_line_ = std::max(room_for_line_, text.size() + kRoomBesideCaption);
  }
  text_.append(kCaptionPiece, ' ');
  for (uint64_t length = 0; length < kShortLengths; ++length)
    put_length(length_text(length), short_lengths_[length].data());
}

std::string TreePrinter::length_text(uint64_t length) const {
  return has_time_ ? format_duration(length) : std::to_string(length);
}

char* TreePrinter::print_any_margin(const TreeLine& line, Margin margin, char* to) const {
  if (margin == Margin::kNone) return to;
  return put_indent(line.depth,
                    put_length(margin == Margin::kIndent ? "" : length_text(line.length), to));
}

char* TreePrinter::print_repeats(uint64_t repeats, char* to) const {
  if (has_colour_) to = put_text(kBold, to);
  to = put_number(repeats, put_text(" ×", to));
  return has_colour_ ? put_text(kNoColour, to) : to;
}

[[gnu::flatten]] size_t TreePrinter::print(std::span<const FoldedLine>& lines,
                                           std::span<char> room) const {
  if (room.size() < room_for_line_) return 0;
  // Copy the members to locals, because the compiler must assume that any store of a char may
  // change a member.
  const char* const text = text_.data();
  const Entry* const captions = captions_.data();
  const LengthText* const short_lengths = short_lengths_.data();
  const char* const last_start = room.data() + room.size() - room_for_line_;
  char* to = room.data();
  size_t count = 0;
  for (const auto& [line, repeats, bracket] : lines) {
    if (to > last_start) break;
    const Entry caption = captions[line.caption.index()];
    if (caption.margin == Margin::kLengthAndIndent && line.length < kShortLengths) [[likely]] {
      std::memcpy(to, &short_lengths[line.length], sizeof(LengthText));
      to = put_indent(line.depth, to + kLengthWidth);
    } else {
      to = print_any_margin(line, caption.margin, to);
    }
    if (bracket != Bracket::kNone) [[unlikely]]
      to = put_bracket(bracket, line.depth, to);
    size_t done = 0;
    do {
      std::memcpy(to + done, text + caption.offset + done, kCaptionPiece);
      done += kCaptionPiece;
    } while (done < caption.size);
    to += caption.size;
    if (repeats > 1) to = print_repeats(repeats, to);
    *to++ = '\n';
    ++count;
  }
  lines = lines.subspan(count);
  return to - room.data();
}

}  // namespace pt2calls
