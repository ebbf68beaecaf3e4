#include "symbolizer/image.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "symbolizer/jit_names.h"
#include "symbolizer/library_functions.h"
#include "symbolizer/roles.h"
#include "symbolizer/sweep.h"

namespace pt2calls {

std::optional<LinkAddress> Image::link_address(FileOffset offset) const {
  return file_.elf ? file_.elf->link_address(offset) : LinkAddress{offset.value};
}

std::optional<FileOffset> Image::file_offset(LinkAddress address) const {
  return file_.elf ? file_.elf->file_offset(address) : FileOffset{address.value};
}

const JitRegion* Image::jit_region_at(LinkAddress address) const {
  const std::optional<FileOffset> offset =
      file_.made == nullptr ? std::nullopt : file_offset(address);
  if (!offset) return nullptr;
  const auto after =
      std::ranges::upper_bound(file_.made->jit_regions, *offset, {}, &JitRegion::offset);
  return after == file_.made->jit_regions.begin() ? nullptr : &*std::prev(after);
}

std::optional<Address> Image::address_in_jit_region(LinkAddress address) const {
  const JitRegion* region = jit_region_at(address);
  if (region == nullptr) return std::nullopt;
  return region->address + (file_offset(address).value_or(FileOffset{}) - region->offset);
}

std::optional<Address> Image::address_beyond_jit_region(LinkAddress from, LinkAddress to) const {
  const JitRegion* region = jit_region_at(from);
  if (region == nullptr) return std::nullopt;
  const Address target = address_in_jit_region(from).value_or(Address{}) + (to - from);
  return target - region->address < region->size ? std::nullopt : std::optional(target);
}

const NamedRange* Image::name_at(LinkAddress address) const {
  if (file_.made == nullptr) return nullptr;
  const auto after = std::ranges::upper_bound(file_.made->names, address, {}, &NamedRange::start);
  if (after == file_.made->names.begin()) return nullptr;
  const NamedRange& range = *std::prev(after);
  return address - range.start < range.size ? &range : nullptr;
}

const CopiedText* Image::copy_at(LinkAddress address) const {
  const auto found = std::ranges::find_if(file_.copies, [&](const CopiedText& copy) {
    const std::optional<FileOffset> offset = file_offset(address);
    return offset && *offset - copy.start < copy.size;
  });
  return found == file_.copies.end() ? nullptr : &*found;
}

Bytes Image::code_from(LinkAddress address) const {
  if (const CopiedText* copy = copy_at(address); copy != nullptr && copy->is_rewritten) return {};
  if (const Bytes patched = sleds_.patch_from_within(address); !patched.empty()) return patched;
  const Bytes code = file_.elf ? file_.elf->bytes_from(address) : Bytes{};
  return code.empty() && file_.kernel != nullptr ? file_.kernel->uncopied_code_at(address) : code;
}

SweptInstruction Image::instruction_at(LinkAddress address) const {
  const Bytes code = code_from(address);
  const Instruction instruction =
      InstructionDecoder::of_this_thread(width()).decode(code).value_or(Instruction{1});
  return {instruction, address, code.first(std::min<size_t>(instruction.size, code.size()))};
}

const Probe* Image::probe_from(LinkAddress address) const {
  const auto found = std::ranges::lower_bound(probes_, address, {}, &Probe::address);
  return found == probes_.end() ? nullptr : &*found;
}

std::vector<FunctionId> Image::all_functions() {
  const std::scoped_lock lock(mutex_);
  std::vector<FunctionId> ids;
  if (!file_.elf) return ids;
  for (const LinkAddress entry : functions().declared_entries())
    ids.push_back(function_with_entry(entry));
  return ids;
}

SourceMap& Image::source_map() {
  std::call_once(has_source_map_, [this] {
    // DWARF may name other files by relative paths, which do not work from the build-id cache.
    const std::string& home = tables_.modules[module_].path;
    std::error_code absent;
    const std::string& path =
        std::filesystem::equivalent(file_.path, home, absent) ? home : file_.path;
    auto map = std::make_unique<SourceMap>(file_.debug_elf ? file_.debug_path : path,
                                           file_.dwarf_places, module_, tables_);
    const std::scoped_lock lock(mutex_);
    source_map_ = std::move(map);
  });
  return *source_map_;
}

ImageState Image::state() {
  const std::scoped_lock lock(mutex_);
  ImageState state{.module = module_,
                   .identity = identity_of(file_, trust_when_found_),
                   .is_doubted = file_.trust != trust_when_found_,
                   .stand_ins = {stand_ins_.begin(), stand_ins_.end()},
                   .exits = {exits_.begin(), exits_.end()}};
  for (const auto& [entry, id] : function_ids_) state.functions.push_back(id);
  return state;
}

void Image::restore(const ImageState& state, std::span<const SiteId> sites) {
  const std::scoped_lock lock(mutex_);
  if (state.is_doubted) file_.trust = Trust::kDoubtful;
  for (const FunctionId id : state.functions) function_ids_[tables_.functions[id].entry] = id;
  site_ids_.reserve(sites.size());
  for (const SiteId id : sites) site_ids_[tables_.sites[id].address] = id;
  stand_ins_.insert(state.stand_ins.begin(), state.stand_ins.end());
  exits_.insert(state.exits.begin(), state.exits.end());
}

void Image::doubt() {
  const std::scoped_lock lock(mutex_);
  file_.trust = Trust::kDoubtful;
  for (const auto& [entry, id] : function_ids_)
    tables_.functions[id].is_doubtful = tables_.functions[id].role != Role::kMissing;
}

void Image::refuse_if_overwritten() {
  if (file_.elf) file_.elf->refuse_if_overwritten();
  if (file_.debug_elf) file_.debug_elf->refuse_if_overwritten();
  std::unique_lock lock(mutex_);
  SourceMap* const map = source_map_.get();
  lock.unlock();
  if (map != nullptr) map->refuse_if_overwritten();
}

std::optional<SourceLine> Image::source_at(LinkAddress address, LineTable::Row row) {
  if (code_from(address).empty()) return std::nullopt;
  if (auto line = source_map().line_at(address, row, piece_around(address).start)) return line;
  const std::scoped_lock lock(mutex_);
  return functions().go_table().line_at(address);
}

FunctionMap& Image::functions() {
  return functions_ ? *functions_
                    : functions_.emplace(*file_.elf, file_.debug_elf ? file_.debug_elf.get()
                                                                     : file_.mini_debug_elf.get());
}

SiteId Image::site_at(LinkAddress address) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = site_ids_.find(address); known != site_ids_.end()) return known->second;
  const Bytes code = code_from(address);
  LinkAddress entry = code.empty() ? address : functions().piece_at(address).entry;
  if (const NamedRange* named = name_at(address)) entry = named->start;
  const FunctionId function = function_with_entry(entry);
  const auto exit = exits_.find(address);
  return site_ids_[address] = tables_.sites.add(
             {.address = address,
              .function = function,
              .is_entry = address == entry && !code.empty(),
              .is_program_entry = !code.empty() && address == file_.elf->entry(),
              .is_speculation_trap = !code.empty() && is_speculation_trap(*file_.elf, address),
              .exit = exit == exits_.end() ? StackExit::kUnknown : exit->second,
              .is_traced = is_traced(address)});
}

FunctionId Image::function_with_entry(LinkAddress entry) {
  if (const auto known = function_ids_.find(entry); known != function_ids_.end()) {
    return known->second;
  }
  FunctionFacts facts = code_from(entry).empty() ? FunctionFacts{{.role = Role::kMissing}}
                                                 : functions().describe(entry);
  Function& function = facts.function;
  function.module = module_;
  if (file_.kernel != nullptr && function.role != Role::kMissing) {
    function.module = file_.kernel->module_at(entry);
    give_kernel_role(function);
  } else {
    exits_.insert(facts.exits.begin(), facts.exits.end());
  }
  function.entry = entry;
  function.is_traced = is_traced(entry);
  if (!function.is_traced) stand_in_for_target(function);
  function.is_doubtful = function.role != Role::kMissing &&
                         (file_.trust == Trust::kDoubtful || copy_at(entry) != nullptr);
  if (const NamedRange* named = name_at(entry)) {
    function.name = named->name;
    function.has_symbol = true;
  }
  if (file_.made != nullptr) {
    if (std::string name = source_name_in_jit_name(function.name); !name.empty())
      function.aliases.push_back(std::move(name));
  }
  if (function.name.empty())
    function.name = fmt::format("{}+{:#x}", tables_.modules[module_].name, entry.value);
  return function_ids_[entry] = tables_.functions.add(std::move(function));
}

Piece Image::piece_around(LinkAddress address) {
  const std::scoped_lock lock(mutex_);
  return functions().piece_at(address);
}

const std::vector<GuardedRange>& Image::guarded_ranges_around(LinkAddress address) {
  const UnwindEntry* entry = file_.elf ? functions().unwind_table().entry_at(address) : nullptr;
  const auto [ranges, is_new] = guarded_ranges_.try_emplace(entry);
  if (is_new && entry != nullptr)
    ranges->second = functions().unwind_table().guarded_ranges(*entry);
  return ranges->second;
}

// x86 cannot be read backwards, so this reads the whole piece that would hold the call.
std::optional<LinkAddress> Image::call_before(LinkAddress address) {
  if (code_from(address - 1).empty()) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  const Piece piece = functions().piece_at(address - 1);
  if (swept_pieces_.insert(piece.start).second) {
    for (const SweptInstruction& instruction : sweep(*file_.elf, piece.start, piece.end)) {
      if (instruction.is_call()) calls_by_end_[instruction.end()] = instruction.address;
    }
  }
  const auto found = calls_by_end_.find(address);
  return found == calls_by_end_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<uint32_t> Image::frames_between(LinkAddress caller, std::optional<LinkAddress> callee,
                                              Ways ways) {
  const std::scoped_lock lock(mutex_);
  return calls().frames_between(caller, callee, ways);
}

CallGraph& Image::calls() { return calls_ ? *calls_ : calls_.emplace(*file_.elf, functions()); }

FunctionId Image::stand_in_for(FunctionId stub) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = stand_ins_.find(stub); known != stand_ins_.end()) return known->second;
  Function function = tables_.functions[stub];
  function.is_traced = false;
  stand_in_for_target(function);
  return stand_ins_[stub] = tables_.functions.add(std::move(function));
}

Unwinding Image::unwinding() {
  const std::scoped_lock lock(mutex_);
  if (!unwinding_) unwinding_ = file_.elf ? unwinding_in(*file_.elf) : Unwinding{};
  return *unwinding_;
}

bool Image::may_switch_stacks(LinkAddress entry) {
  const std::scoped_lock lock(mutex_);
  return !code_from(entry).empty() && calls().may_switch_stacks(entry);
}

bool Image::is_traced(LinkAddress address) const {
  if (filter_.empty()) return true;
  if (is_in_kernel(address)) return filter_.traces_kernel(address);
  return filter_.traces(module_, file_offset(address).value_or(FileOffset::max()));
}

bool Image::may_reach(LinkAddress caller, std::optional<LinkAddress> callee) {
  const std::scoped_lock lock(mutex_);
  return calls().may_reach(caller, callee);
}

bool Image::can_be_bound_to(LinkAddress stub, LinkAddress target) {
  const std::scoped_lock lock(mutex_);
  return functions().describe(stub).function.name ==
         functions().describe(target).function.name + "@plt";
}

bool Image::exports(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  return file_.elf && functions().exports(name);
}

bool Image::can_return(LinkAddress entry) {
  if (code_from(entry).empty()) return true;
  const Piece piece = piece_around(entry);
  return std::ranges::any_of(sweep(*file_.elf, entry, piece.end), [&](const SweptInstruction& one) {
    return one.flow == Flow::kReturn || one.flow == Flow::kIndirectJump ||
           (one.flow == Flow::kJump && (one.target() < piece.start || one.target() >= piece.end));
  });
}

bool Image::is_landing_pad(LinkAddress address) {
  const std::scoped_lock lock(mutex_);
  if (code_from(address).empty()) return false;
  if (!distant_pads_) distant_pads_ = functions().unwind_table().distant_pads();
  return distant_pads_->contains(address) ||
         std::ranges::any_of(guarded_ranges_around(address),
                             [&](const GuardedRange& range) { return range.pad == address; });
}

std::optional<LinkAddress> Image::landing_pad_for(LinkAddress address) {
  const std::scoped_lock lock(mutex_);
  for (const GuardedRange& range : guarded_ranges_around(address)) {
    if (range.start <= address && address < range.end) return range.pad;
  }
  return std::nullopt;
}

}  // namespace pt2calls
