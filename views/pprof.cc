#include <absl/container/flat_hash_map.h>
#include <protozero/pbf_builder.hpp>

#include <algorithm>
#include <map>
#include <ranges>
#include <string>
#include <vector>

#include "analysis/line_counts.h"
#include "base/text.h"
#include "views/calls_views.h"
#include "views/source_text.h"

namespace pt2calls {
namespace {

// Field numbers in pprof's profile.proto.
// NOLINTBEGIN(performance-enum-size): protozero asks for its own tag type.
enum class ProfileField : uint32_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kComment = 13,
  kDefaultSampleType = 14
};
enum class ValueTypeField : uint32_t { kType = 1, kUnit = 2 };
enum class SampleField : uint32_t { kLocations = 1, kValues = 2, kLabel = 3 };
enum class LabelField : uint32_t { kKey = 1, kText = 2 };
enum class MappingField : uint32_t {
  kId = 1,
  kFile = 5,
  kBuildId = 6,
  kHasFunctions = 7,
  kHasFiles = 8,
  kHasLines = 9,
  kHasInlinedFrames = 10
};
enum class LocationField : uint32_t { kId = 1, kMapping = 2, kLine = 4 };
enum class LineField : uint32_t { kFunction = 1, kLine = 2 };
enum class FunctionField : uint32_t { kId = 1, kName = 2, kFile = 4, kStartLine = 5 };
// NOLINTEND(performance-enum-size)

class PprofView {
 public:
  PprofView(const PathTree& paths, const TraceContext& context, const ViewOptions& options,
            OutputFile& out)
      : paths_(paths), context_(context), options_(options), out_(out) {}

  void write_all() {
    string_number("");
    // pprof shows the last sample type by default.
    write_sample_type("calls", "count");
    if (!context_.is_log()) write_sample_type("instructions", "count");
    if (context_.has_time) write_sample_type("time", "nanoseconds");
    for (const std::string& event : events()) write_sample_type(event, "count");
    if (!events().empty()) {
      const uint64_t time = string_number("time");
      write([&](PprofProfile& profile) {
        profile.add_uint64(ProfileField::kDefaultSampleType, time);
      });
    }
    if (context_.simulated) {
      const uint64_t notice = string_number(std::string(kSimulatedNotice));
      write([&](PprofProfile& profile) { profile.add_uint64(ProfileField::kComment, notice); });
    }
    const std::vector<PathId> in_order = paths_by_first_call();
    places_.resize(paths_.size());
    for (const PathId id : in_order) write_sample(id);
  }

 private:
  using PprofProfile = protozero::pbf_builder<ProfileField>;
  // A real frame with the inlined ones in it, innermost first: the number of each function and a
  // line.
  using Lines = std::vector<std::pair<uint64_t, uint32_t>>;

  // Where a path's real frame was called.
  struct Place {
    uint32_t location = 0;       // Zero if it has no caller.
    PathId caller = kEmptyPath;  // The real frame there.
  };

  [[nodiscard]] std::vector<PathId> paths_by_first_call() const {
    std::vector<PathId> ids(paths_.size() - 1);
    for (uint32_t number = 0; PathId & id : ids) id = PathId{++number};
    std::ranges::sort(ids, {}, [&](PathId id) { return std::pair(at(id).first_order, id); });
    return ids;
  }

  // The fields of a message may come in any order, so each is written as soon as it is known.
  template <typename Fill>
  void write(const Fill& fill) {
    bytes_.clear();
    PprofProfile profile(bytes_);
    fill(profile);
    out_.write(bytes_);
  }

  template <typename Field>
  void write_numbers(ProfileField field,
                     std::initializer_list<std::pair<Field, uint64_t>> numbers) {
    write([&](PprofProfile& profile) {
      protozero::pbf_builder<Field> message(profile, field);
      for (const auto& [key, number] : numbers) message.add_uint64(key, number);
    });
  }

  uint64_t string_number(const std::string& text) {
    const auto [entry, is_new] = strings_.emplace(text, strings_.size());
    if (is_new)
      write([&](PprofProfile& profile) {
        profile.add_string(ProfileField::kString, printable(text));
      });
    return entry->second;
  }

  void write_sample_type(const std::string& type, const std::string& unit) {
    write_numbers<ValueTypeField>(ProfileField::kSampleType,
                                  {{ValueTypeField::kType, string_number(type)},
                                   {ValueTypeField::kUnit, string_number(unit)}});
  }

  uint64_t mapping_number(ModuleId id) {
    const auto [entry, is_new] = mappings_.emplace(id, mappings_.size() + 1);
    if (!is_new) return entry->second;
    const Module& module = context_.code.modules[id];
    using enum MappingField;
    write_numbers<MappingField>(ProfileField::kMapping, {{kId, entry->second},
                                                         {kFile, string_number(module.path)},
                                                         {kBuildId, string_number(module.build_id)},
                                                         {kHasFunctions, 1},
                                                         {kHasFiles, 1},
                                                         {kHasLines, 1},
                                                         {kHasInlinedFrames, 1}});
    return entry->second;
  }

  // Returns the function's number with the line of `site`, or with the function's first line if
  // that is unknown.
  Lines::value_type line_in(FunctionId function, SiteId site) {
    const std::optional<SourceLine> start = context_.notes.source_of(function);
    std::optional<SourceLine> source = line_in_frame(site, options_.has_inlined_frames, context_);
    if (!source) source = start;
    const std::string file = source ? with_whole_path(*source).path : "";
    const auto [entry, is_new] =
        functions_.emplace(std::pair(function, file), functions_.size() + 1);
    if (is_new) {
      using enum FunctionField;
      write_numbers<FunctionField>(ProfileField::kFunction,
                                   {{kId, entry->second},
                                    {kName, string_number(context_.code.functions[function].name)},
                                    {kFile, string_number(options_.sources.best_path_for(file))},
                                    {kStartLine, start ? start->line : 0}});
    }
    return {entry->second, source ? source->line : 0};
  }

  // Returns the location of `site` in the last frame of a path.
  Place locate_in(PathId id, SiteId site) {
    if (context_.is_inlined(at(id).function)) return locate_by_lines(id, site);
    uint32_t& location = locations_in_real_frames_[{at(id).function, site}];
    if (location == 0) location = locate_by_lines(id, site).location;
    return {location, id};
  }

  Place locate_by_lines(PathId id, SiteId site) {
    Lines lines;
    for (;; id = at(id).parent) {
      const FunctionId function = at(id).function;
      auto [known, is_new] = lines_.try_emplace({function, site});
      if (is_new) known->second = line_in(function, site);
      lines.push_back(known->second);
      if (!context_.is_inlined(function) || at(id).parent == kEmptyPath) break;
      site = at(id).site;
    }
    const auto [entry, is_new] = locations_.emplace(lines, locations_.size() + 1);
    if (is_new) {
      const uint64_t number = entry->second;
      const uint64_t mapping = mapping_number(context_.code.functions[at(id).function].module);
      write([&](PprofProfile& profile) {
        protozero::pbf_builder<LocationField> location(profile, ProfileField::kLocation);
        location.add_uint64(LocationField::kId, number);
        location.add_uint64(LocationField::kMapping, mapping);
        for (const auto& [function, line_number] : lines) {
          protozero::pbf_builder<LineField> line(location, LocationField::kLine);
          line.add_uint64(LineField::kFunction, function);
          line.add_uint64(LineField::kLine, line_number);
        }
      });
    }
    return {static_cast<uint32_t>(entry->second), id};
  }

  // Returns the packed locations of a stack, innermost first. Samples in a row have most of their
  // callers in common, so the text is built from its end, and what the last one had there stays.
  std::string_view locations_from(const Place& innermost) {
    new_frames_.clear();
    for (PathId id = innermost.caller;; id = places_[index_of(id)].caller) {
      while (packed_frames_.back().first > id) packed_frames_.pop_back();
      if (packed_frames_.back().first == id) break;
      new_frames_.push_back(id);
    }
    size_t size = packed_frames_.back().second;
    const auto prepend = [&](uint32_t location) {
      size += protozero::length_of_varint(location);
      protozero::add_varint_to_buffer(&stack_[stack_.size() - size], location);
    };
    for (const PathId id : std::views::reverse(new_frames_)) {
      if (const uint32_t location = places_[index_of(id)].location; location != 0)
        prepend(location);
      packed_frames_.emplace_back(id, size);
    }
    prepend(innermost.location);
    return std::string_view(stack_).substr(stack_.size() - size);
  }

  void write_sample(PathId id) {
    const PathTree::Path& path = at(id);
    if (path.parent != kEmptyPath) places_[index_of(id)] = locate_in(path.parent, path.site);
    const std::string_view stack = locations_from(locate_in(id, kNoSite));
    values_ = {path.calls};
    if (!context_.is_log()) values_.push_back(path.insns);
    if (context_.has_time) values_.push_back(path.ns);
    const Amounts& metered = paths_.metered(id).self;
    for (size_t event = 0; event < events().size(); ++event) values_.push_back(metered[event]);
    const bool has_guess =
        path.has_guess || (!metered.empty() && options_.meters->is_any_sum_guessed());
    const uint64_t key = has_guess ? string_number("guess") : 0;
    const uint64_t text = has_guess ? string_number("true") : 0;
    write([&](PprofProfile& profile) {
      protozero::pbf_builder<SampleField> sample(profile, ProfileField::kSample);
      sample.add_bytes(SampleField::kLocations, stack.data(), stack.size());
      sample.add_packed_uint64(SampleField::kValues, values_.begin(), values_.end());
      if (!has_guess) return;
      protozero::pbf_builder<LabelField> label(sample, SampleField::kLabel);
      label.add_uint64(LabelField::kKey, key);
      label.add_uint64(LabelField::kText, text);
    });
  }

  [[nodiscard]] std::span<const std::string> events() const {
    return options_.meters == nullptr ? std::span<const std::string>() : options_.meters->events();
  }
  [[nodiscard]] const PathTree::Path& at(PathId id) const { return paths_[id]; }

  const PathTree& paths_;
  const TraceContext& context_;
  const ViewOptions& options_;
  OutputFile& out_;
  std::vector<Place> places_;  // By path.
  std::map<std::string, uint64_t> strings_;
  std::map<ModuleId, uint64_t> mappings_;
  std::map<std::pair<FunctionId, std::string>, uint64_t> functions_;
  std::map<std::pair<FunctionId, SiteId>, Lines::value_type> lines_;
  std::map<Lines, uint64_t> locations_;
  absl::flat_hash_map<std::pair<FunctionId, SiteId>, uint32_t> locations_in_real_frames_;
  // The real frames of the last sample, outermost first, each with the size of its callers' text.
  std::vector<std::pair<PathId, size_t>> packed_frames_{{kEmptyPath, 0}};
  // Millions of samples share these buffers.
  std::string stack_ =
      std::string(size_t{PathTree::kDeepestPath} * protozero::max_varint_length, '\0');
  std::vector<PathId> new_frames_;
  std::vector<uint64_t> values_;
  std::string bytes_;
};

}  // namespace

void write_pprof(const PathTree& paths, const TraceContext& context, const ViewOptions& options,
                 OutputFile& out) {
  PprofView(paths, context, options, out).write_all();
}

}  // namespace pt2calls
