#include "xray/sequence_search.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <optional>

namespace pt2calls::xray {
namespace {

constexpr size_t kAgreeingTokens = 4;
constexpr size_t kWidestSearch = size_t{1} << 20;

// Calls visit(offset, length) with how far `text` agrees with `pattern` from each offset in a
// range, until it returns false. This is the Z algorithm; `own` holds the same lengths for the
// pattern against itself.
template <typename Visit>
void visit_overlaps(Tokens text, Tokens pattern, const PagedVector<uint32_t>& own, size_t first,
                    size_t end, Visit visit) {
  size_t known_start = 0;
  size_t known_end = 0;
  for (size_t offset = first; offset < end; ++offset) {
    size_t length =
        offset < known_end ? std::min<size_t>(own[offset - known_start], known_end - offset) : 0;
    while (offset + length < text.size() && length < pattern.size() &&
           text[offset + length] == pattern[length])
      ++length;
    if (offset + length > known_end) {
      known_start = offset;
      known_end = offset + length;
    }
    if (!visit(offset, length)) return;
  }
}

// Returns the next few tokens, padded past the end of the sequence with a special value.
std::array<uint32_t, kAgreeingTokens> opening(Tokens tokens, size_t offset) {
  std::array<uint32_t, kAgreeingTokens> bits{};
  for (size_t i = 0; i < bits.size(); ++i)
    bits[i] = offset + i < tokens.size() ? tokens[offset + i].bits : UINT32_MAX;
  return bits;
}

}  // namespace

Overlap longest_overlap(Tokens text, Tokens pattern, size_t last_offset, bool prefers_last,
                        const std::shared_ptr<PageCache>& pages) {
  PagedVector<uint32_t> own(pages);
  own.grow_to(std::min(pattern.size(), last_offset + 1));
  visit_overlaps(pattern, pattern, own, 1, own.size(), [&](size_t offset, size_t length) {
    own.set(offset, static_cast<uint32_t>(length));
    return true;
  });
  Overlap best;
  visit_overlaps(text, pattern, own, 0, std::min(last_offset, text.size()) + 1,
                 [&](size_t offset, size_t length) {
                   if (length > best.length || (prefers_last && length == best.length))
                     best = {offset, length};
                   return prefers_last || best.length < pattern.size();
                 });
  return best;
}

std::pair<size_t, size_t> nearest_agreement(Tokens a, Tokens b) {
  for (size_t width = 8; width <= kWidestSearch; width *= 2) {
    absl::flat_hash_map<std::array<uint32_t, kAgreeingTokens>, size_t> first_in_b;
    for (size_t offset = 0; offset <= std::min(width, b.size()); ++offset)
      first_in_b.try_emplace(opening(b, offset), offset);
    std::optional<std::pair<size_t, size_t>> best;
    for (size_t offset = 0; offset <= std::min(width, a.size()); ++offset) {
      const auto found = first_in_b.find(opening(a, offset));
      if (found == first_in_b.end()) continue;
      if (!best || offset + found->second < best->first + best->second)
        best = {offset, found->second};
    }
    if (best) return *best;
  }
  return {a.size(), b.size()};
}

}  // namespace pt2calls::xray
