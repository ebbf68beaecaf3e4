#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "views/tree_captions.h"
#include "views/tree_line.h"

namespace pt2calls {

// Turns the tree's lines into text. Several threads may use it at once.
class TreePrinter {
 public:
  TreePrinter(const std::vector<CaptionText>& captions, bool has_time, bool has_colour);

  // The room that print() needs for one line, whichever it is.
  [[nodiscard]] size_t room_for_line() const { return room_for_line_; }

  // Prints lines from the front of `lines` while `room` is sure to hold them, and returns the size
  // of their text. It may overwrite the rest of `room`.
  size_t print(std::span<const FoldedLine>& lines, std::span<char> room) const;

 private:
  struct Entry {
    size_t offset = 0;  // In `text_`.
    uint32_t size = 0;
    Margin margin = Margin::kNone;
  };
  using LengthText = std::array<char, 16>;

  [[nodiscard]] std::string length_text(uint64_t length) const;
  [[gnu::noinline]] char* print_any_margin(const TreeLine& line, Margin margin, char* to) const;
  [[gnu::noinline]] char* print_repeats(uint64_t repeats, char* to) const;

  bool has_time_;
  bool has_colour_;
  std::string text_;
  std::vector<Entry> captions_;
  std::vector<LengthText> short_lengths_;
  size_t room_for_line_ = 0;
};

}  // namespace pt2calls
