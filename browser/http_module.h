#pragma once

#include <memory>

#include "browser/http/http_server.h"

namespace pt2calls::browser {

// Loads the module and starts its server. Throws Error if either cannot be done.
std::unique_ptr<HttpServer> start_http_server(const HttpSetting& setting);

}  // namespace pt2calls::browser
