#include "inputs/raw_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <memory>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "inputs/memory_elf.h"
#include "sideband/features.h"
#include "symbolizer/file_finder.h"

namespace pt2calls {
namespace {

std::optional<uint64_t> number_from(std::string_view text) {
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, failure] =
      std::from_chars(text.data(), text.data() + text.size(), value, is_hex ? 16 : 10);
  return failure == std::errc{} && end == text.data() + text.size() ? std::optional(value)
                                                                    : std::nullopt;
}

// Takes ":NUMBER" or ":NUMBER-NUMBER" off the end, unless that is part of a file's name.
std::vector<uint64_t> take_numbers(std::string& text) {
  const size_t colon = text.rfind(':');
  std::error_code absent;
  if (colon == std::string::npos || std::filesystem::exists(text, absent)) return {};
  const size_t dash = text.find('-', colon);
  const auto first = number_from(text.substr(colon + 1, dash - colon - 1));
  const auto second = dash == std::string::npos ? first : number_from(text.substr(dash + 1));
  if (!first || !second) return {};
  text.resize(colon);
  return dash == std::string::npos ? std::vector{*first} : std::vector{*first, *second};
}

CodeFile parse_code_file(const std::string& whole, bool is_elf) {
  CodeFile file{whole, is_elf};
  const std::vector<uint64_t> base = take_numbers(file.path);
  if (base.size() > 1 || (base.empty() && !is_elf) || file.path.empty()) {
    throw Error("{} {}: write it as {}", is_elf ? "--elf" : "--raw", whole,
                is_elf ? "FILE or FILE:0x400000" : "FILE:0x400000 or FILE:0x1000-0x2000:0x401000");
  }
  if (!base.empty()) file.base = Address{base[0]};
  const std::vector<uint64_t> range = is_elf ? std::vector<uint64_t>{} : take_numbers(file.path);
  if (!range.empty()) file.from = FileOffset{range[0]};
  if (range.size() > 1) file.to = FileOffset{range[1]};
  file.path = std::filesystem::absolute(file.path).lexically_normal();
  return file;
}

std::string cpu_id_of(const std::string& model) {
  if (model.empty()) return "";
  std::string id = "GenuineIntel";
  std::istringstream parts(std::ranges::count(model, '/') == 1 ? model + "/0" : model);
  for (std::string part; std::getline(parts, part, '/');) {
    const std::optional<uint64_t> number = number_from(part);
    id += number && *number < 256 ? fmt::format(",{}", *number) : ",?";
  }
  if (!parse_cpu_id(id) || std::ranges::count(id, ',') != 3)
    throw Error("--cpu-model {}: write it as FAMILY/MODEL[/STEPPING], as in 6/79/1", model);
  return id;
}

class RawLoader {
 public:
  RawLoader(Recording& recording, SearchPlan& plan) : recording_(recording), plan_(plan) {}

  // Where files overlap, the later wins.
  AddressSpace load(const std::vector<CodeFile>& files) && {
    for (const CodeFile& file : files) file.is_elf ? add_elf(file) : add_raw(file);
    for (const std::vector<Mapping>& row : rows_of_raw_code()) wrap(row);
    return std::move(space_);
  }

 private:
  [[nodiscard]] std::string place_of(const CodeFile& file) const {
    const auto packed = plan_.packed.lower_bound({printable(file.path), ""});
    return packed != plan_.packed.end() && packed->first.first == printable(file.path)
               ? packed->second.path
               : file.path;
  }

  ModuleId add_module(const CodeFile& file, std::string build_id) {
    recording_.modules.push_back({file.path, base_name(file.path), std::move(build_id)});
    return static_cast<ModuleId>(recording_.modules.size() - 1);
  }

  void add_elf(const CodeFile& file) {
    const std::unique_ptr<ElfFile> elf = ElfFile::open(place_of(file));
    if (elf->segments().empty())
      throw Error("{}: nothing in it can be loaded. Name a linked program or library.", file.path);
    const LinkAddress lowest =
        std::ranges::min(elf->segments(), {}, &ElfFile::Segment::start).start;
    const ModuleId module = add_module(file, elf->build_id());
    for (const ElfFile::Segment& segment : elf->segments()) {
      const Address start = file.base.value_or(Address{lowest.value}) + (segment.start - lowest);
      space_.map({start, start + segment.size, segment.offset, module});
      plan_.made[module].jit_regions.push_back({segment.offset, segment.size, start});
    }
    std::ranges::sort(plan_.made[module].jit_regions, {}, &JitRegion::offset);
    width_ = elf->width();
  }

  void add_raw(const CodeFile& file) {
    const std::string place = place_of(file);
    if (!opened_.contains(place))
      opened_.emplace(place, MappedFile::open_regular(place)).first->second.close_descriptor();
    const Bytes bytes = opened_.at(place).bytes();
    const FileOffset to = std::min(file.to.value_or(FileOffset::max()), FileOffset{bytes.size()});
    const Address start = file.base.value_or(Address{});
    if (file.from >= to || Address::max() - start < bytes.size() + pt_max_insn_size) {
      throw Error("--raw {}: the range is empty or does not fit; the file has {}", file.path,
                  format_size(bytes.size()));
    }
    const ModuleId module = add_module(file, "");
    raw_code_[module] = bytes.subspan(file.from.value, to - file.from);
    plan_.made[module] = {.read_from = place};
    space_.map({start, start + (to - file.from), FileOffset{}, module});
  }

  [[nodiscard]] std::vector<std::vector<Mapping>> rows_of_raw_code() const {
    std::vector<std::vector<Mapping>> rows;
    for (const Mapping& mapping : space_.mappings()) {
      if (!raw_code_.contains(mapping.module)) continue;
      if (rows.empty() || rows.back().back().end != mapping.start) rows.emplace_back();
      rows.back().push_back(mapping);
    }
    return rows;
  }

  // Adjacent ranges, such as the pages of a dump, are one piece of code. It is named after the
  // first.
  void wrap(const std::vector<Mapping>& row) {
    std::string code;
    for (const Mapping& piece : row)
      code +=
          as_text(raw_code_.at(piece.module).subspan(piece.offset.value, piece.end - piece.start));
    ModuleId module = row.front().module;
    const std::string read_from = plan_.made[module].read_from;
    // The module already has code if a later file has split its range in two.
    if (!plan_.made[module].elf.empty())
      module = add_module({recording_.modules[index_of(module)].path}, "");
    const Address start = row.front().start;
    MadeModule& made = plan_.made[module];
    made.read_from = read_from;
    made.elf = make_elf(as_bytes(code), LinkAddress{start.value}, width_);
    made.jit_regions = {{kMadeCodeOffset, code.size(), start}};
    space_.map({start, row.back().end, kMadeCodeOffset, module});
  }

  Recording& recording_;
  SearchPlan& plan_;
  AddressSpace space_;
  CodeWidth width_ = CodeWidth::k64Bit;  // Of raw code: that of the last ELF file.
  std::map<std::string, MappedFile> opened_;
  std::map<ModuleId, Bytes> raw_code_;
};

}  // namespace

RawSetup parse_raw_options(const RawTraceFiles& options) {
  RawSetup setup{.cpu_model = options.cpu_model};
  for (const std::string& file : options.elf_files)
    setup.files.push_back(parse_code_file(file, true));
  for (const std::string& file : options.raw_files)
    setup.files.push_back(parse_code_file(file, false));
  return setup;
}

Recording read_raw_trace(const std::string& path, const RawSetup& setup, SearchPlan& plan) {
  Recording recording{.file = MappedFile::open_input(path),
                      .provenance = {.cpu_id = cpu_id_of(setup.cpu_model)}};
  const std::string_view trace = as_text(recording.file.bytes());
  if (trace.starts_with(perf::kMagic))
    throw Error("{}: this is a perf.data. Name it without --pt.", recording.file.name());
  if (trace.find(perf::kPsbBytes) == std::string_view::npos) {
    throw Error("{}: this has no PSB packet, so it is no Intel PT trace, or too short a one",
                recording.file.name());
  }
  recording.config.cpu = parse_cpu_id(recording.provenance.cpu_id);
  recording.config.includes_kernel = true;  // A raw trace does not say, so assume that it may.
  recording.config.may_have_address_filter = true;
  recording.streams.push_back({.chunks = {{.size = trace.size()}}});
  recording.timeline = Timeline::of_one_space(RawLoader(recording, plan).load(setup.files));
  return recording;
}

}  // namespace pt2calls
