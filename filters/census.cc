#include "filters/census.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/function_names.h"
#include "base/text.h"
#include "filters/near_names.h"
#include "filters/patterns.h"

namespace pt2calls {
namespace {

// The names of one kind. The last spelling of each is the one to suggest.
struct Names {
  std::string_view what;
  std::set<std::array<std::string, 3>> spellings;

  void add(const std::string& name) { spellings.insert({name, name, name}); }

  void check(std::string_view option, const std::vector<std::string>& globs,
             std::vector<std::string>& warnings) const {
    for (const std::string& glob : globs) {
      const Patterns pattern({glob});
      if (std::ranges::any_of(spellings, [&](const auto& name) { return pattern.match(name); }))
        continue;
      std::set<std::string> names;
      for (const auto& name : spellings) names.insert(name.back());
      const std::vector<std::string> near = near_names(glob, names);
      warnings.push_back(fmt::format("{} {}: this matches no {}.", option, printable(glob), what));
      if (!near.empty()) {
        warnings.back() += printable(fmt::format(" Did you mean: {}", fmt::join(near, ", ")));
      }
    }
  }
};

std::vector<std::string> as_words(const std::vector<int32_t>& ids) {
  std::vector<std::string> words(ids.size());
  std::ranges::transform(ids, words.begin(), [](int32_t id) { return std::to_string(id); });
  return words;
}

}  // namespace

void Census::consume(std::span<const Record> records) {
  for (const Record& record : records) {
    if (record.kind == RecordKind::kEnter) has_run_[record.function] = 1;
    if (record.kind == RecordKind::kProbe) probes_.insert(record.call_site);
    if (record.kind == RecordKind::kThread) threads_.insert(record.moment.thread);
  }
  next_.consume(records);
}

std::vector<FunctionId> Census::functions_that_ran() const {
  std::vector<FunctionId> functions;
  for (uint32_t id = 0; id < has_run_.values().size(); ++id) {
    if (has_run_.values()[id] != 0) functions.push_back(FunctionId{id});
  }
  return functions;
}

void Census::check_functions(std::string_view option, const std::vector<std::string>& globs,
                             std::vector<std::string>& warnings) const {
  const std::vector<FunctionId> ran = functions_that_ran();
  for (const std::string& glob : globs) {
    const Patterns pattern({glob});
    const auto is_match = [&](FunctionId id) {
      return pattern.match_function(context_.code.functions[id]);
    };
    if (std::ranges::any_of(ran, is_match)) continue;
    Names names{"function that ran"};
    std::set<FunctionId> inlined;
    for (const FunctionId id : ran) {
      for (auto& spellings : all_spellings_of(context_.code.functions[id]))
        names.spellings.insert(std::move(spellings));
      if (sees_inlined_ || context_.is_log()) continue;
      for (const FunctionId callee : context_.notes.functions_inlined_in(id))
        inlined.insert(callee);
    }
    if (std::ranges::any_of(inlined, is_match)) {
      warnings.push_back(
          fmt::format("{} {}: this function was inlined, and never called. Add --inline to see it.",
                      option, printable(as_typed(glob))));
    } else {
      names.check(option, {as_typed(glob)}, warnings);
    }
  }
}

std::vector<std::string> Census::warnings_about(std::string_view option,
                                                const std::vector<std::string>& functions) const {
  std::vector<std::string> warnings;
  check_functions(option, functions, warnings);
  return warnings;
}

std::vector<std::string> Census::warnings_about(const RecordSelection& selection) const {
  Names modules{"module that ran"};
  for (const FunctionId id : functions_that_ran())
    modules.spellings.insert(spellings_of(context_.module_of(id)));
  Names probes{
      "probe that was passed ('pt2calls info' lists all, and marks those that must be enabled)"};
  for (const SiteId site : probes_) probes.add(context_.notes.probe_at(site));
  Names pids{"process that ran"};
  Names tids{"thread that ran"};
  Names comms{"thread's name"};
  for (const ThreadId id : threads_) {
    const Thread& thread = context_.thread(id);
    pids.add(std::to_string(thread.pid));
    tids.add(std::to_string(thread.tid));
    for (const Thread::Name& name : thread.names) comms.add(name.comm);
  }

  std::vector<std::string> warnings;
  check_functions("--root", selection.roots, warnings);
  check_functions("--only", selection.only, warnings);
  check_functions("--exclude", selection.exclude, warnings);
  modules.check("--module", selection.modules, warnings);
  modules.check("--exclude-module", selection.excluded_modules, warnings);
  probes.check("--probes", selection.probes, warnings);
  probes.check("--between", selection.between, warnings);
  pids.check("--pid", as_words(selection.pids), warnings);
  tids.check("--tid", as_words(selection.tids), warnings);
  comms.check("--comm", selection.comms, warnings);
  return warnings;
}

}  // namespace pt2calls
