#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace pt2calls {

using Json = nlohmann::ordered_json;

// Names from a binary can hold any bytes. Those that are not UTF-8 become U+FFFD, and all but
// printable ASCII is escaped, so that the text is also safe on a terminal.
inline std::string to_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

// Null unless the value is known.
template <typename Value>
Json value_if(bool is_known, const Value& value) {
  return is_known ? Json(value) : Json();
}

inline Json text_or_null(const std::string& text) { return value_if(!text.empty(), text); }

}  // namespace pt2calls
