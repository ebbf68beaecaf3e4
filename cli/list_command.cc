#include "analysis/outlier_ranking.h"
#include "cli/columns.h"
#include "cli/reading.h"
#include "cli/terminal.h"
#include "views/call_list.h"

namespace pt2calls {
namespace {

constexpr size_t kRowsInText = 10;
constexpr size_t kRowsInJson = 1'000'000;

}  // namespace

ExitStatus list_command(const ReadArguments& arguments) {
  const bool writes_json = wants_json(arguments);
  const size_t rows = arguments.view.top > 0 ? arguments.view.top
                      : writes_json          ? kRowsInJson
                                             : kRowsInText;
  const std::unique_ptr<Source> source = open_source(arguments);
  const auto out = source->open_output(arguments.output);
  const ChosenColumns columns =
      choose_columns(arguments, *source, {"duration", "off-cpu", "insns"}, writes_json);
  const auto write = [&](const auto& writer, const auto& result) {
    const ListSetting setting{source->context(),
                              {columns.meters, columns.names},
                              source->origin(),
                              arguments.view.names,
                              arguments.view.shows_source,
                              source->selection().shows_inlined,
                              words_for_frames(arguments)};
    write_paged(arguments.view, *out, [&] { writer(result, setting, *out); });
    out->commit();
  };

  if (arguments.listed_functions.empty()) {
    std::vector<Outlier> ranked = source->outliers();
    if (!writes_json) ranked = leading_outliers(ranked, rows);
    ranked.resize(std::min(ranked.size(), rows));
    write(writes_json ? write_outliers_json : write_outliers_text, ranked);
    return source->conclude();
  }
  const std::vector<std::string> functions = source->with_partial_names(arguments.listed_functions);
  CallList calls(source->context(), functions, rows);
  source->reduce(calls);
  check_names(*source, arguments, "list", functions);
  write(writes_json ? write_call_list_json : write_call_list_text, calls);

  return source->conclude();
}

}  // namespace pt2calls
