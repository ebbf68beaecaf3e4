#include "index/index_cache.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <link.h>

#include <sstream>

#include "base/bytes.h"

// An entry holds the residues, then all else, and last the offset of that. Its key has the
// program's own files, so only the build that wrote it ever reads it, and the format has no
// version.

namespace pt2calls {

template <typename Value, typename... Types>
concept OneOf = (std::is_same_v<Value, Types> || ...);

template <typename Archive, typename Value>
  requires OneOf<Value, Site, Cost, Balance::Account, FinalStop, LossCounts, NestedTotal,
                 KernelInstructions::Visit, Spool::Ticket, PerfTime, LinkAddress, FileOffset,
                 Address, JitRegion, Outlier>
void serialize(Archive& archive, Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>);
  archive(cereal::binary_data(&value, sizeof value));
}

// These name all fields in a structured binding, so that they fail to compile if one is added.

template <typename Archive>
void serialize(Archive& archive, Function& function) {
  auto& [name, module, entry, role, has_symbol, part, is_traced, is_doubtful, has_uncertain_calls,
         is_inlined, declaration_line, readable_name, aliases, folded_names] = function;
  archive(name, module, entry, role, has_symbol, part, is_traced, is_doubtful, has_uncertain_calls,
          is_inlined, declaration_line, readable_name, aliases, folded_names);
}

template <typename Archive>
void serialize(Archive& archive, ImageState& image) {
  auto& [module, identity, is_doubted, functions, stand_ins, exits] = image;
  archive(module, identity, is_doubted, functions, stand_ins, exits);
}

template <typename Archive>
void serialize(Archive& archive, CodeState& code) {
  auto& [functions, sites, images] = code;
  archive(functions, sites, images);
}

template <typename Archive>
void serialize(Archive& archive, FunctionTotals& totals) {
  auto& [function, has_run, has_guess, calls, tail_exits, missing_exits, total, self, durations] =
      totals;
  archive(function, has_run, has_guess, calls, tail_exits, missing_exits, total, self, durations);
}

template <typename Archive>
void serialize(Archive& archive, TraceIndex& index) {
  auto& [residues, totals, nested_totals, joined, entered, patched, outliers] = index;
  auto& [functions, probes, balance] = totals;
  auto& [losses, gaps, unexplained, ends, kernel_instructions] = joined;
  auto& [first, last, stops] = ends;
  archive(functions.values(), probes, balance, static_cast<LossCounts&>(losses),
          losses.missing_code, gaps, unexplained, first, last, stops, entered, patched.functions,
          outliers, nested_totals.values(), kernel_instructions.visits.values());
}

namespace {

// The program, and the libraries that it decodes with.
std::string identity_of_own_files() {
  std::string text = stamp_of_file("/proc/self/exe");
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* so_far) {
        *static_cast<std::string*>(so_far) += "\n" + stamp_of_file(library->dlpi_name);
        return 0;
      },
      &text);
  return text;
}

// What other files have added to the recording: the code of JITs, the kernel, and build-ids.
void add_amendments(const Recording& recording, const SearchPlan& plan,
                    cereal::BinaryOutputArchive& key) {
  for (const Module& module : recording.modules) key(module.path, module.build_id);
  for (const auto& [module, made] : plan.made) {
    key(module, stamp_of_file(made.read_from), std::hash<std::string>{}(made.elf),
        made.jit_regions);
    for (const auto& [start, size, name] : made.names) key(start, size, name);
  }
  for (const auto& [module, copies] : plan.copies) {
    for (const auto& [start, size, is_rewritten] : copies) key(module, start, size, is_rewritten);
  }
  if (const std::optional<KernelCode>& kernel = plan.kernel)
    key(std::hash<std::string>{}(kernel->symbols), kernel->modules_by_start,
        kernel->uncopied_its_pages);
}

}  // namespace

std::optional<IndexCache> IndexCache::of(const Recording& recording, const SearchPlan& plan,
                                         const TraceOptions& options, IndexExtras extras) {
  constexpr uint64_t kSmallestTrace = 1 << 20;
  if (options.cache_folder.empty() || recording.trace_size() < kSmallestTrace) return std::nullopt;
  // The copy of what came through a pipe has no name. A raw trace has no `origin`.
  const struct stat file = recording.file.descriptor().status();
  if (file.st_nlink == 0 || !plan.origin) return std::nullopt;

  std::ostringstream text;
  cereal::BinaryOutputArchive archive(text);
  archive(file.st_dev, file.st_ino, options.engine, plan.kernel.has_value(), extras.has_probes,
          extras.outlines, options.patched_functions);
  std::string subject = text.str();
  archive(identity_of_own_files(), recording.file.stamp().identity());
  add_amendments(recording, plan, archive);
  return IndexCache(CacheFolder(options.cache_folder), std::move(subject), std::move(text).str());
}

std::optional<TraceIndex> IndexCache::load(Symbolizer& symbolizer) const {
  std::optional<CacheFolder::Entry> entry = folder_.read(subject_, key_);
  if (!entry) return std::nullopt;
  uint64_t offset = 0;
  entry->file.read_at(entry->size - sizeof offset, std::as_writable_bytes(std::span(&offset, 1)));
  std::string bytes(entry->size - offset, '\0');
  entry->file.read_at(offset, std::as_writable_bytes(std::span(bytes)));

  std::istringstream text(std::move(bytes));
  CodeState code;
  ResidueStore::Tickets tickets;
  TraceIndex index;
  cereal::BinaryInputArchive{text}(code, tickets, index);
  if (!symbolizer.restore(std::move(code))) return std::nullopt;
  index.residues = std::make_unique<ResidueStore>(std::move(tickets), std::move(entry->file));
  return index;
}

void IndexCache::save(const TraceIndex& index, Symbolizer& symbolizer) const {
  const std::optional<CodeState> code = symbolizer.state();
  if (!code) return;
  folder_.write(subject_, key_, [&](const CacheFolder::Write& write) {
    ResidueStore::Tickets tickets(index.residues->ranges() + 1);
    uint64_t offset = 0;
    for (uint32_t id = 0; id < tickets.size(); ++id) {
      const std::optional<std::string> residue = index.residues->get(RangeId{id});
      if (!residue) continue;
      tickets[id] = {offset, residue->size(), true};
      write(*residue);
      offset += residue->size();
    }
    std::ostringstream text;
    cereal::BinaryOutputArchive{text}(*code, tickets, index);
    write(text.view());
    write(raw_bytes(offset));
  });
}

}  // namespace pt2calls
