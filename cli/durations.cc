#include "cli/durations.h"

#include <charconv>
#include <cmath>

#include "base/error.h"

namespace pt2calls {

uint64_t parse_duration(std::string_view text, std::string_view option) {
  constexpr double kLongestNs = 1e18;
  double number = 0;
  const auto [end, failure] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string_view unit(end, text.end());
  for (const auto& [name, ns] : {std::pair<std::string_view, double>("ns", 1),
                                 {"us", 1e3},
                                 {"\u00b5s", 1e3},
                                 {"ms", 1e6},
                                 {"s", 1e9}}) {
    const bool has_unit = unit == name || (unit.empty() && number == 0);
    if (failure == std::errc{} && has_unit && number >= 0 && number * ns < kLongestNs)
      return std::llround(number * ns);
  }
  throw Error("{}: '{}' is no length of time. Write a number and ns, us, ms or s, as in 1.5ms.",
              option, text);
}

TimeWindow parse_period(std::string_view text, std::string_view option) {
  const std::string_view from = text.substr(0, text.find(','));
  const std::string_view to = text.substr(std::min(text.size(), from.size() + 1));
  TimeWindow period{.from_counts_back = from.starts_with('-'),
                    .to_counts_back = to.starts_with('-')};
  if (!from.empty())
    period.from = parse_duration(from.substr(period.from_counts_back ? 1 : 0), option);
  if (!to.empty()) period.to = parse_duration(to.substr(period.to_counts_back ? 1 : 0), option);
  if (period.to && period.from_counts_back == period.to_counts_back &&
      (period.to_counts_back ? *period.to > period.from : *period.to < period.from))
    throw Error("{} {}: the period ends before it begins", option, text);
  return period;
}

}  // namespace pt2calls
