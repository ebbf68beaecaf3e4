#pragma once

// What the program and the module that holds cpp-httplib know of each other.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pt2calls::browser {

struct HttpRequest {
  std::string method;
  std::string host;
  std::string path;
  std::multimap<std::string, std::string> parameters;
};

// Returns false once the client has gone.
using SendPiece = std::function<bool(std::string_view)>;

struct HttpReply {
  int status = 200;
  std::string content_type;
  std::string body;
  std::function<void(const SendPiece&)> stream;  // If it is set, it makes the body.
};

struct HttpSetting {
  uint16_t port = 0;                                         // Zero is any that is free.
  std::vector<std::pair<std::string, std::string>> headers;  // Of every reply.
  std::function<HttpReply(const HttpRequest&)> reply_to;     // Many threads call it.
};

// Listens on 127.0.0.1 for as long as it lives.
class HttpServer {
 public:
  virtual ~HttpServer() = default;
  [[nodiscard]] virtual uint16_t port() const = 0;
};

// The caller owns the result. It is null, with errno set, if the port cannot be had.
extern "C" [[gnu::visibility("default")]] HttpServer* pt2calls_start_http(
    const HttpSetting* setting);

}  // namespace pt2calls::browser
