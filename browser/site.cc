#include "browser/site.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <new>

#include "base/text.h"
#include "browser/answers.h"
#include "browser/http_module.h"
#include "browser/page_files.h"

namespace pt2calls::browser {
namespace {

constexpr std::string_view kAnswersFolder = "api/";

struct Route {
  std::string_view name;
  Work (*prepare)(const Question&);
};

constexpr auto kRoutes = std::to_array<Route>({{"timeline", timeline_work},
                                               {"graph", graph_work},
                                               {"table", table_work},
                                               {"function", function_work},
                                               {"find", find_work},
                                               {"call", call_work},
                                               {"comparison", comparison_work},
                                               {"source", source_work},
                                               {"delay", delay_work},
                                               {"wakes", wakes_work},
                                               {"page", page_work}});

std::string random_token() {
  std::array<uint8_t, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0)
    throw Error("cannot get random bytes for the URL: {}", errno_text());
  return to_hex(bytes);
}

// Compares in constant time, so that timing does not reveal the token.
bool equals_secret(std::string_view guess, std::string_view secret) {
  if (guess.size() != secret.size()) return false;
  unsigned difference = 0;
  for (size_t i = 0; i < secret.size(); ++i)
    difference |= static_cast<uint8_t>(guess[i] ^ secret[i]);
  return difference == 0;
}

// Guards against DNS rebinding by refusing other host names. Any port is allowed, because an ssh
// tunnel may change it.
bool is_own_host(std::string_view host) {
  const std::string_view name = host.substr(0, host.find(':'));
  return (name == "127.0.0.1" || name == "localhost") &&
         host.find_first_not_of("0123456789", name.size() + 1) == std::string_view::npos;
}

HttpReply refusal(int status, std::string_view reason) {
  return {status, "text/plain; charset=utf-8", fmt::format("{}\n", reason)};
}

HttpReply page_file(std::string_view name) {
  if (name.empty()) name = "index.html";
  const auto file = std::ranges::find(page_files(), name, &PageFile::name);
  if (file == page_files().end()) return refusal(404, "there is no such file");
  const char* const type = name.ends_with(".js")    ? "text/javascript"
                           : name.ends_with(".css") ? "text/css"
                           : name.ends_with(".svg") ? "image/svg+xml"
                                                    : "text/html";
  return {200, fmt::format("{}; charset=utf-8", type), std::string(file->text)};
}

// A line of JSON for each report of progress, and then one with the answer or the error. The
// reports are also how we learn that the client has gone.
HttpReply streamed(std::function<std::string(Progress&)> work) {
  return {.content_type = "application/x-ndjson",
          .stream = [work = std::move(work)](const SendPiece& send) {
            const auto send_line = [&](const char* key, const Json& value) {
              return send(to_text({{key, value}}) + "\n");
            };
            Progress progress([&](std::optional<double> share) {
              return send_line("progress", share ? Json(*share) : Json());
            });
            try {
              send("{\"answer\":" + work(progress) + "}\n");
            } catch (const Cancelled&) {
              return;
            } catch (const std::bad_alloc&) {
              send_line("error", "out of memory");
            } catch (const std::exception& error) {
              send_line("error", error.what());
            }
          }};
}

}  // namespace

Site::Site(Setting setting)
    : setting_(std::move(setting)), token_(random_token()), indexes_(setting_) {}

void Site::start(std::unique_ptr<Subject> first, uint16_t port,
                 const std::function<void(const std::string&)>& on_listening) {
  indexes_.make_first(std::move(first), [&] {
    server_ = start_http_server(
        {.port = port,
         .headers = {{"Content-Security-Policy",
                      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                      "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                      "frame-ancestors 'none'; require-trusted-types-for 'script'"},
                     {"Cross-Origin-Resource-Policy", "same-origin"},
                     {"X-Content-Type-Options", "nosniff"},
                     {"Referrer-Policy", "no-referrer"},
                     {"Cache-Control", "no-store"}},
         .reply_to = [this](const HttpRequest& request) { return reply_to(request); }});
    on_listening(fmt::format("http://127.0.0.1:{}/{}/", server_->port(), token_));
  });
}

HttpReply Site::reply_to(const HttpRequest& request) {
  const std::string root = fmt::format("/{}/", token_);
  const std::string_view path = request.path;
  if (!is_own_host(request.host)) return refusal(403, "the host must be 127.0.0.1 or localhost");
  if (!equals_secret(path.substr(0, root.size()), root))
    return refusal(403, "use the whole URL that 'pt2calls browse' printed");
  if (request.method != "GET") return refusal(400, "the method must be GET");
  const std::string_view name = path.substr(root.size());
  if (!name.starts_with(kAnswersFolder)) return page_file(name);
  try {
    return answer(name.substr(kAnswersFolder.size()), request);
  } catch (const BadRequest& error) {
    return refusal(400, error.what());
  } catch (const std::exception& error) {
    return refusal(500, error.what());
  }
}

Frames Site::frames_in(const Query& query) const {
  if (!query.has("frames")) return setting_.first_frames;
  Frames frames;
  for (const std::string_view name : Query::split(query.text("frames"), ',')) {
    const auto known = std::ranges::find(setting_.switches, name, &FrameSwitch::name);
    if (known == setting_.switches.end()) throw BadRequest("'frames' has an unknown name");
    if (known->obstacle.empty()) frames.emplace(name);
  }
  for (const FrameSwitch& fixed : setting_.switches) {
    if (!fixed.obstacle.empty() && setting_.first_frames.contains(fixed.name))
      frames.insert(fixed.name);
  }
  return frames;
}

HttpReply Site::answer(std::string_view name, const HttpRequest& request) {
  const Query query(request.parameters);
  const Frames frames = frames_in(query);
  if (name == "overview") {
    return streamed([this, frames](Progress& progress) {
      return to_text(overview(setting_, *indexes_.get(frames, progress), frames));
    });
  }
  const auto* const route = std::ranges::find(kRoutes, name, &Route::name);
  if (route == kRoutes.end()) throw BadRequest("there is no such question");
  const std::shared_ptr<const CallIndex> index = indexes_.find(frames);
  if (!index) return refusal(409, "these frames have no index; ask for the overview first");
  return streamed([this, index, key = fmt::format("{} {}", name, request.parameters),
                   work = route->prepare({setting_, *index, query})](Progress& progress) {
    return remembered(key, [&] {
      // Most answers read code or lines, and a file may also change during the work.
      index->refuse_overwritten_programs();
      std::string text = to_text(work(progress));
      index->refuse_overwritten_programs();
      return text;
    });
  });
}

// Caches slow answers, so that Back and reload are immediate.
std::string Site::remembered(const std::string& key, const std::function<std::string()>& work_out) {
  constexpr std::chrono::milliseconds kSlow{300};
  constexpr size_t kMostBytes = size_t{32} << 20;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = slow_answers_.find(key); known != slow_answers_.end())
      return known->second;
  }
  const auto began = std::chrono::steady_clock::now();
  std::string text = work_out();
  if (std::chrono::steady_clock::now() - began < kSlow) return text;
  const std::scoped_lock lock(mutex_);
  slow_answer_bytes_ += text.size();
  if (slow_answer_bytes_ > kMostBytes) {
    slow_answers_.clear();
    slow_answer_bytes_ = text.size();
  }
  return slow_answers_[key] = std::move(text);
}

}  // namespace pt2calls::browser
