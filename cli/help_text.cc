#include "cli/help_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <set>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "cli/reference_pages.h"
#include "cli/selection_options.h"
#include "filters/near_names.h"

namespace pt2calls {
namespace {

constexpr size_t kHelpWidth = 80;
constexpr size_t kDescriptionColumn = 26;

constexpr auto kRareOptions = std::to_array<std::string_view>(
    {"--between", "--color", "--comm", "--encoding", "--engine", "--exclude-module", "--jobs",
     "--map", "--object", "--plt", "--probes", "--seek", "--sleds", "--tail-calls",
     "--xray-patched"});

// Sections are printed in this order.
enum class HelpRank : uint8_t { kArgument, kCommon, kFilter, kOwnGroup, kRare };

std::pair<HelpRank, std::string> section_of(const CLI::Option& option) {
  if (option.get_positional()) return {HelpRank::kArgument, "Arguments"};
  if (std::ranges::count(kRareOptions, option.get_name()) > 0)
    return {HelpRank::kRare, "Rarely needed"};
  if (is_filter(&option)) return {HelpRank::kFilter, option.get_group()};
  if (option.get_group() == CLI::OptionDefaults().get_group())
    return {HelpRank::kCommon, "Options"};
  return {HelpRank::kOwnGroup, option.get_group()};
}

// The description stands in a column of its own, and starts on the next line after a long term.
std::string help_row(const std::string& term, const std::string& description) {
  std::string text;
  std::string line = "  " + term;
  const auto end_line = [&] { text += std::exchange(line, "") + "\n"; };
  if (line.size() + 2 > kDescriptionColumn) end_line();
  std::istringstream words(description);
  for (std::string word; words >> word;) {
    if (line.size() > kDescriptionColumn && line.size() + 1 + word.size() > kHelpWidth) end_line();
    line.resize(std::max(line.size() + 1, kDescriptionColumn), ' ');
    line += word;
  }
  if (!line.empty()) end_line();
  return text;
}

std::string option_row(const CLI::Option& option) {
  if (option.get_positional()) return help_row(option.get_name(), option.get_description());
  std::string term = fmt::to_string(fmt::join(flags_of(option), ", "));
  std::string description = option.get_description();
  const std::string value = value_of(option);
  if (value.starts_with('{')) {
    std::istringstream list(value.substr(1, value.size() - 2));
    std::vector<std::string> choices;
    for (std::string choice; std::getline(list, choice, ',');) choices.push_back(choice);
    constexpr size_t kMostChoicesInTerm = 3;
    if (choices.size() <= kMostChoicesInTerm)
      return help_row(fmt::format("{} {}", term, fmt::join(choices, "|")), description);
    return help_row(term + " NAME",
                    fmt::format("{}. One of: {}", description, fmt::join(choices, ", ")));
  }
  return help_row(value.empty() ? term : term + " " + value, description);
}

std::string usage_of(const CLI::App& command) {
  std::string usage = command.get_parent() == nullptr
                          ? "pt2calls [COMMAND] [OPTIONS]"
                          : fmt::format("pt2calls {} [OPTIONS]", command.get_name());
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_positional()) continue;
    const std::string name = option->get_name() + (option->get_expected_max() > 1 ? "..." : "");
    usage += option->get_required() ? " " + name : " [" + name + "]";
  }
  return usage;
}

std::string option_sections(const CLI::App& command) {
  std::vector<const CLI::Option*> options = command.get_options();
  std::erase_if(options, [](const CLI::Option* option) { return option->get_group().empty(); });
  std::ranges::stable_sort(options, {}, [&](const CLI::Option* option) {
    const bool is_about_program =
        option == command.get_help_ptr() || option == command.get_version_ptr();
    return std::pair(section_of(*option).first, is_about_program);
  });
  std::vector<std::pair<std::string, std::string>> sections;
  for (const CLI::Option* option : options) {
    const std::string heading = section_of(*option).second;
    auto section = std::ranges::find(sections, heading, &decltype(sections)::value_type::first);
    if (section == sections.end()) section = sections.insert(section, {heading, ""});
    section->second += option_row(*option);
  }
  std::string text;
  for (const auto& [heading, rows] : sections) text += fmt::format("\n{}:\n{}", heading, rows);
  return text;
}

std::optional<std::string> explain_extra_word(const CLI::App& command,
                                              const std::vector<std::string>& words) {
  if (words.empty()) return std::nullopt;
  const auto flag = std::ranges::find_if(words, [](const std::string& word) {
    return word.starts_with('-') && word != "-" && word != "--";
  });
  if (flag == words.end()) return words.back() + ": this is one argument too many.";
  std::set<std::string> names;
  for (const CLI::Option* option : command.get_options())
    names.insert(option->get_lnames().begin(), option->get_lnames().end());
  const std::string name = flag->substr(0, flag->find('='));
  std::vector<std::string> near;
  if (name.starts_with("--")) near = near_names(name.substr(2), names);
  return name + ": this command has no such option." +
         (near.empty() ? "" : " Did you mean: --" + near.front());
}

}  // namespace

std::string help_text(const CLI::App& command) {
  std::string text = fmt::format("{}\n\nUsage: {}\n", command.get_description(), usage_of(command));
  if (command.get_parent() == nullptr) {
    text += "\nCommands:\n" +
            help_row("(none)", "Every call, as a tree or in the format that -f names");
    for (const CLI::App* each : command.get_subcommands({}))
      text += help_row(each->get_name(), each->get_description());
    text += "\n'pt2calls COMMAND --help' lists the options of a command.\n";
  }
  return fmt::format("{}\n{}\n{}\nDefaults are in [brackets].\n", text, command.get_footer(),
                     option_sections(command));
}

void refuse_mistyped_command(const CLI::App& program, const std::string& word) {
  std::error_code unknown;
  if (word.empty() || word.find_first_of("-./") != std::string::npos ||
      std::filesystem::exists(word, unknown))
    return;
  std::set<std::string> names;
  for (const CLI::App* command : program.get_subcommands({})) names.insert(command->get_name());
  const std::vector<std::string> near = near_names(word, names);
  if (names.contains(word) || near.empty()) return;
  throw Error("{}: no such command or file. Did you mean: {}\nSee 'pt2calls --help'.", word,
              near.front());
}

std::string explain_refusal(const CLI::App& program, const CLI::ParseError& error) {
  const std::vector<CLI::App*> chosen = program.get_subcommands();
  const CLI::App& command = chosen.empty() ? program : *chosen.front();
  std::string text = error.what();
  if (dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
    text = explain_extra_word(command, program.remaining(true)).value_or(text);
  } else if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr) {
    // CLI11's error has no field for the option, but its text begins with the option's name.
    text = text.substr(0, text.find(':')) +
           (text.ends_with("missing") ? " needs a value." : " takes only one value.");
  }
  return fmt::format("{}\nSee 'pt2calls {}--help'.", text,
                     chosen.empty() ? "" : command.get_name() + " ");
}

}  // namespace pt2calls
