#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "analysis/balance.h"

namespace pt2calls {

// A line or an object for each thread.
std::string balance_text(const Balance& balance, const TraceContext& context);
nlohmann::ordered_json balance_json(const Balance& balance, const TraceContext& context);

}  // namespace pt2calls
