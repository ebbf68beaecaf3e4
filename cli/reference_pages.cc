#include "cli/reference_pages.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace pt2calls {
namespace {

std::vector<const CLI::App*> commands_of(const CLI::App& app) { return app.get_subcommands({}); }

std::string choices_of(const CLI::Option& option) {
  std::string value = value_of(option);
  if (!value.starts_with('{')) return "";
  std::ranges::replace(value, ',', ' ');
  return value.substr(1, value.size() - 2);
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

std::string roff(std::string_view text) { return escaped(text, "-"); }

// An option that the command shares with `main` is listed by name only.
std::string man_options(const CLI::App& command, const CLI::App* main) {
  std::string text;
  std::vector<std::string> shared;
  for (const CLI::Option* option : command.get_options()) {
    const CLI::Option* same =
        main == nullptr ? nullptr : main->get_option_no_throw(option->get_name());
    if (same != nullptr && same->get_description() == option->get_description() &&
        value_of(*same) == value_of(*option)) {
      shared.push_back(option->get_name());
      continue;
    }
    const std::string name = option->get_positional()
                                 ? option->get_name()
                                 : fmt::to_string(fmt::join(flags_of(*option), ", "));
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(name), roff(value_of(*option)),
                        roff(option->get_description()));
  }
  if (!shared.empty())
    text += roff(fmt::format(".PP\nAlso, as above: {}.\n", fmt::join(shared, ", ")));
  return text + fmt::format(".PP\n.nf\n{}\n.fi\n", roff(command.get_footer()));
}

std::string bash_case(const CLI::App& command, const std::string& pattern) {
  std::string text = pattern + ")\n    case $previous in\n";
  std::vector<std::string> all;
  for (const CLI::Option* option : command.get_options()) {
    const std::vector<std::string> flags = flags_of(*option);
    all.insert(all.end(), flags.begin(), flags.end());
    if (!choices_of(*option).empty())
      text += fmt::format("    {}) words='{}' ;;\n", fmt::join(flags, "|"), choices_of(*option));
  }
  return text + fmt::format("    esac\n    [[ $current == -* ]] && words='{}'\n    ;;\n",
                            fmt::join(all, " "));
}

std::string zsh_arguments(const CLI::App& command) {
  std::string text = "_arguments";
  for (const CLI::Option* option : command.get_options()) {
    const std::string choices = choices_of(*option);
    const std::string action = choices.empty()
                                   ? fmt::format(":{}:_files", escaped(value_of(*option), ":"))
                                   : fmt::format(":choice:({})", choices);
    for (const std::string& flag : flags_of(*option)) {
      text += " \\\n    " +
              shell_quoted(fmt::format("*{}[{}]{}", flag, escaped(option->get_description(), "[]:"),
                                       value_of(*option).empty() ? "" : action));
    }
  }
  return text + " \\\n    '*:file:_files'";
}

}  // namespace

std::vector<std::string> flags_of(const CLI::Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

std::string value_of(const CLI::Option& option) {
  return option.get_expected_max() == 0 ? "" : option.get_type_name();
}

std::string man_page(const CLI::App& app) {
  std::string text = fmt::format(R"(.TH PT2CALLS 1 "" "{}"
.nh
.ad l
.SH NAME
pt2calls \- show every call in an Intel Processor Trace recording
.SH SYNOPSIS
\fBpt2calls\fR [\fICOMMAND\fR] [\fIFILE\fR] [\fIOPTIONS\fR]
.SH DESCRIPTION
{}
With no command it writes the calls: as a tree, a timeline, a flame graph or an XRay log.
.SH OPTIONS
{}.SH COMMANDS
)",
                                 app.version(), app.get_description(), man_options(app, nullptr));
  for (const CLI::App* command : commands_of(app)) {
    text += fmt::format(".SS {}\n{}.\n{}", command->get_name(), roff(command->get_description()),
                        man_options(*command, &app));
  }
  return text + R"(.SH EXIT STATUS
0 if done, perhaps with warnings; 1 if \fBdiff\fR found a difference, \fBcompare \-\-fail\-above\fR found growth, or \fB\-\-strict\fR met lost
trace; 2 if the job could not be done.
.SH ENVIRONMENT
\fBPAGER\fR and \fBNO_COLOR\fR apply on a terminal. Large trees and standard input are spooled to
\fBTMPDIR\fR.
.SH SEE ALSO
\fBperf\-intel\-pt\fR(1), and the manual in share/doc/pt2calls.
)";
}

std::string bash_completion(const CLI::App& app) {
  std::string names;
  std::string cases;
  for (const CLI::App* command : commands_of(app)) {
    names += command->get_name() + " ";
    cases += "  " + bash_case(*command, command->get_name());
  }
  return fmt::format(R"sh(# shellcheck shell=bash
_pt2calls() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}} words=
  ((COMP_CWORD == 1)) && words='{}'
  case ${{COMP_WORDS[1]}} in
{}  {}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if ((COMP_CWORD == 1)); then
    mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen -f -- "$current")
  fi
}}
complete -o default -o filenames -F _pt2calls pt2calls
)sh",
                     names, cases, bash_case(app, "*"));
}

std::string zsh_completion(const CLI::App& app) {
  std::string names;
  std::string cases;
  for (const CLI::App* command : commands_of(app)) {
    names += "\n  " + shell_quoted(command->get_name() + ":" + command->get_description());
    cases += fmt::format("{})\n  shift words\n  ((CURRENT--))\n  {}\n  ;;\n", command->get_name(),
                         zsh_arguments(*command));
  }
  return fmt::format(R"sh(#compdef pt2calls
local -a subcommands=({}
)
((CURRENT == 2)) && _describe command subcommands
case $words[2] in
{}*)
  {}
  ;;
esac
)sh",
                     names, cases, zsh_arguments(app));
}

}  // namespace pt2calls
