#pragma once

#include <memory>
#include <span>

#include "base/output_file.h"
#include "cli/commands.h"

namespace pt2calls {

// The steps that all commands which read a recording share.
class Reading {
 public:
  explicit Reading(const ReadArguments& arguments);

  [[nodiscard]] Trace& trace() { return trace_; }
  // Refuses a path that would replace the recording or a file that it needs.
  [[nodiscard]] std::unique_ptr<OutputFile> open_output(const std::string& path) const;

  // Says what was lost, unless told to be quiet.
  ExitStatus conclude(const Shortfall& shortfall);

 private:
  const ReadArguments& arguments_;
  Trace trace_;
};

struct FormatName {
  std::string_view name;
  std::string_view ending;  // Of an output file that chooses it.
};

// The index of the format that -f names, or that the output's ending chooses; else 0.
size_t choose_format(const ReadArguments& arguments, std::span<const FormatName> formats);

template <typename Format, size_t kCount>
const Format& choose_format(const ReadArguments& arguments,
                            const std::array<Format, kCount>& formats) {
  std::array<FormatName, kCount> names;
  for (size_t i = 0; i < kCount; ++i) names[i] = formats[i].name;
  return formats[choose_format(arguments, std::span<const FormatName>(names))];
}

}  // namespace pt2calls
