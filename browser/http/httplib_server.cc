#include <httplib.h>

#include <memory>
#include <thread>

#include "browser/http/http_server.h"

namespace pt2calls::browser {
namespace {

constexpr const char* kLoopback = "127.0.0.1";
// An idle connection holds a thread, and a browser keeps six open.
constexpr size_t kThreads = 24;
constexpr size_t kRequestsOnConnection = 10'000;

// Both bodies go through providers, because the library would compress a plain one at great cost.
void hand_over(HttpReply reply, httplib::Response& response) {
  response.status = reply.status;
  if (reply.stream) {
    response.set_chunked_content_provider(
        reply.content_type, [stream = std::move(reply.stream)](size_t, httplib::DataSink& sink) {
          bool is_heard = true;
          stream([&](std::string_view piece) {
            return is_heard = is_heard && sink.write(piece.data(), piece.size());
          });
          sink.done();
          return is_heard;
        });
    return;
  }
  const size_t size = reply.body.size();
  response.set_content_provider(
      size, reply.content_type,
      [body = std::move(reply.body)](size_t offset, size_t length, httplib::DataSink& sink) {
        return sink.write(&body[offset], length);
      });
}

class HttplibServer final : public HttpServer {
 public:
  explicit HttplibServer(const HttpSetting& setting) {
    server_.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    server_.set_keep_alive_max_count(kRequestsOnConnection);
    server_.set_tcp_nodelay(true);
    // The library's own choice, SO_REUSEPORT, would share a port that is in use.
    server_.set_socket_options([](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
      fcntl(socket, F_SETFD, FD_CLOEXEC);
    });
    server_.set_default_headers({setting.headers.begin(), setting.headers.end()});
    // This runs before a request's body is read, so none ever is.
    server_.set_pre_routing_handler([reply_to = setting.reply_to](const httplib::Request& request,
                                                                  httplib::Response& response) {
      if (request.ranges.empty()) {
        hand_over(reply_to({request.method, request.get_header_value("Host"), request.path,
                            request.params}),
                  response);
      } else {
        response.status = 400;
      }
      return httplib::Server::HandlerResponse::Handled;
    });
  }

  HttplibServer(const HttplibServer&) = delete;
  HttplibServer& operator=(const HttplibServer&) = delete;

  ~HttplibServer() override {
    if (!listener_.joinable()) return;
    // The library ignores a stop that comes before it has begun to listen.
    while (!server_.is_running() && !has_ended_) std::this_thread::yield();
    server_.stop();
    listener_.join();
  }

  bool start(uint16_t port) {
    const int bound = port == 0                               ? server_.bind_to_any_port(kLoopback)
                      : server_.bind_to_port(kLoopback, port) ? port
                                                              : -1;
    if (bound < 0) return false;
    port_ = static_cast<uint16_t>(bound);
    listener_ = std::thread([this] {
      server_.listen_after_bind();
      has_ended_ = true;
    });
    return true;
  }

  [[nodiscard]] uint16_t port() const override { return port_; }

 private:
  httplib::Server server_;
  uint16_t port_ = 0;
  std::atomic<bool> has_ended_ = false;
  std::thread listener_;
};

}  // namespace

HttpServer* pt2calls_start_http(const HttpSetting* setting) {
  auto server = std::make_unique<HttplibServer>(*setting);
  return server->start(setting->port) ? server.release() : nullptr;
}

}  // namespace pt2calls::browser
