#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace pt2calls::browser {

// A request that the page would never make.
class BadRequest : public Error {
 public:
  using Error::Error;
};

// The parameters of a request. Whatever is missing or out of bounds throws BadRequest.
class Query {
 public:
  explicit Query(const std::multimap<std::string, std::string>& parameters)
      : parameters_(parameters) {}

  [[nodiscard]] bool has(const std::string& name) const { return parameters_.contains(name); }
  [[nodiscard]] const std::string& text(const std::string& name) const;
  [[nodiscard]] uint64_t number(const std::string& name, uint64_t least, uint64_t most) const {
    return parse_number(text(name), name, least, most);
  }

  static uint64_t parse_number(std::string_view text, std::string_view name, uint64_t least,
                               uint64_t most);
  // An empty text has no parts.
  static std::vector<std::string_view> split(std::string_view text, char separator);

 private:
  const std::multimap<std::string, std::string>& parameters_;
};

}  // namespace pt2calls::browser
