#include <optional>

#include "symbolizer/symbolizer.h"
#include "tests/fuzz/fuzzer.h"
namespace pt2calls {

// Reads the notes, symbols, PLT, sleds and unwind tables, and asks about code all over the file.
void fuzz(Bytes input) {
  constexpr uint64_t kStep = 13;
  const ModuleId module{0};
  Symbolizer symbolizer({{as_file(input), "fuzzed"}}, {{.debug_folder = "/nonexistent"}});
  Image& image = symbolizer.image(module);
  image.all_functions();
  for (uint64_t offset = 0; offset < input.size(); offset += kStep) {
    const std::optional<LinkAddress> address = image.link_address(FileOffset{offset});
    if (!address) continue;
    const SiteId site = image.site_at(*address);
    symbolizer.is_landing_pad(site);
    symbolizer.landing_pad_for(site);
    if (offset % (kStep * kStep) == 0) symbolizer.call_before(site);
  }
}

}  // namespace pt2calls
