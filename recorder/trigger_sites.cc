#include "recorder/trigger_sites.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <ranges>
#include <set>

#include "base/error.h"
#include "filters/near_names.h"
#include "filters/patterns.h"
#include "simulator/process_maps.h"
#include "symbolizer/sweep.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls {
namespace {

// Returns the function's return instructions, or none if it may also leave by a jump.
std::vector<LinkAddress> returns_of(const Function& function, Image& image) {
  std::vector<LinkAddress> returns;
  std::vector<Piece> pieces{image.piece_around(function.entry)};
  for (size_t next = 0; next < pieces.size(); ++next) {
    for (const SweptInstruction& instruction :
         sweep(*image.file().elf, pieces[next].start, pieces[next].end)) {
      if (instruction.flow == Flow::kReturn) returns.push_back(instruction.address);
      if (instruction.flow == Flow::kIndirectJump) return {};
      if (instruction.flow != Flow::kJump && instruction.flow != Flow::kConditional) continue;
      if (image.code_from(instruction.target()).empty()) return {};
      const Piece piece = image.piece_around(instruction.target());
      if (piece.entry != function.entry) return {};
      if (std::ranges::count(pieces, piece.start, &Piece::start) == 0) pieces.push_back(piece);
    }
  }
  return returns;
}

// The code that a process has mapped. A module's id is the index of its mapping.
class LoadedCode {
 public:
  explicit LoadedCode(int32_t pid) {
    std::vector<Module> modules;
    for (const auto& [code, is_executable] : read_process_maps(pid)) {
      if (!is_executable || !code.path.starts_with('/') || code.path.starts_with("//")) continue;
      mappings_.push_back(code);
      modules.push_back({code.path, std::filesystem::path(code.path).filename()});
    }
    // The process may be in a container.
    symbolizer_ = std::make_unique<Symbolizer>(
        modules, SearchPlan{{.symfs = fmt::format("/proc/{}/root", pid)}});
    for (uint32_t id = 0; id < modules.size(); ++id) {
      for (const FunctionId function : symbolizer_->image(ModuleId{id}).all_functions()) {
        if (address_of(function, (*this)[function].entry)) functions_.push_back(function);
      }
    }
  }

  const Function& operator[](FunctionId id) { return symbolizer_->tables().functions[id]; }
  Image& image_of(FunctionId id) { return symbolizer_->image((*this)[id].module); }
  [[nodiscard]] const std::vector<FunctionId>& functions() const { return functions_; }

  std::optional<Address> address_of(FunctionId function, LinkAddress place) {
    const MappedCode& code = mappings_[index_of((*this)[function].module)];
    const std::optional<FileOffset> offset = image_of(function).file_offset(place);
    if (!offset || *offset - code.offset >= code.end - code.start) return std::nullopt;
    return code.start + (*offset - code.offset);
  }

  std::vector<FunctionId> functions_named(const std::string& name) {
    std::vector<FunctionId> found;
    for (const std::string& glob : {name, kPartialNameMark + name}) {
      const Patterns patterns({glob});
      std::ranges::copy_if(functions_, std::back_inserter(found),
                           [&](FunctionId id) { return patterns.match_function((*this)[id]); });
      if (!found.empty()) break;
    }
    // The loader has private copies of some of libc's functions, and a `.part.0` is no call of its
    // own.
    const auto is_stand_in = [&](FunctionId id) {
      return is_loader(symbolizer_->tables().modules[(*this)[id].module]) ||
             (*this)[id].name.find(".part.") != std::string::npos;
    };
    if (!std::ranges::all_of(found, is_stand_in)) std::erase_if(found, is_stand_in);
    return found;
  }

 private:
  std::vector<MappedCode> mappings_;
  std::unique_ptr<Symbolizer> symbolizer_;
  std::vector<FunctionId> functions_;
};

[[noreturn]] void refuse_unknown_function(const std::string& name, LoadedCode& code) {
  std::set<std::string> known;
  for (const FunctionId id : code.functions()) {
    if (code[id].has_symbol) known.insert(all_spellings_of(code[id]).front().back());
  }
  if (known.contains(name + ".resolver"))
    throw Error(
        "--trigger {}: the loader chooses among several versions of it. Name one of its callers.",
        name);
  const std::vector<std::string> near = near_names(name, known);
  throw Error(
      "--trigger {}: the program and its loaded libraries have no such function.{}\nOne that was "
      "inlined everywhere cannot be a trigger. For a library that is loaded later, use -p then.",
      name, near.empty() ? "" : fmt::format(" Did you mean: {}", fmt::join(near, ", ")));
}

}  // namespace

TriggerSites find_trigger_sites(int32_t pid, const RecordRequest& request) {
  const bool needs_returns = request.slower_than_ns.has_value();
  const size_t breakpoints = breakpoints_for(request);
  LoadedCode code(pid);
  std::set<FunctionId> functions;
  for (const std::string& name : request.trigger) {
    const std::vector<FunctionId> found = code.functions_named(name);
    if (found.empty()) refuse_unknown_function(name, code);
    functions.insert(found.begin(), found.end());
  }
  if (functions.size() > (needs_returns ? 1 : breakpoints)) {
    std::vector<std::string> some;
    for (const FunctionId id : functions | std::views::take(breakpoints + 1))
      some.push_back(code[id].shown_name());
    throw Error(
        "--trigger matches {} functions, and there are breakpoints for only {}. Choose among:\n{}",
        functions.size(), needs_returns ? "one with --slower-than" : std::to_string(breakpoints),
        fmt::join(some, "\n"));
  }

  TriggerSites sites;
  for (const FunctionId id : functions) {
    sites.entries.push_back(code.address_of(id, code[id].entry).value_or(Address{}));
    if (!needs_returns) continue;
    for (const LinkAddress place : returns_of(code[id], code.image_of(id)))
      sites.returns.push_back(code.address_of(id, place).value_or(Address{}));
  }
  // One address cannot stand for both ends of a call.
  if (sites.returns.size() >= breakpoints ||
      std::ranges::count(sites.returns, sites.entries.front()) > 0)
    sites.returns.clear();
  return sites;
}

}  // namespace pt2calls
