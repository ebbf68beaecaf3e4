#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "browser/http/http_server.h"
#include "browser/indexes.h"

namespace pt2calls::browser {

class Query;

// The page and its answers, for those who know the URL.
class Site {
 public:
  explicit Site(Setting setting);

  // Calls `on_listening` with the URL, and returns once `first` is indexed. It then goes on serving
  // for as long as it lives. Throws Error if it cannot listen or index.
  void start(std::unique_ptr<Subject> first, uint16_t port,
             const std::function<void(const std::string& url)>& on_listening);

 private:
  HttpReply reply_to(const HttpRequest& request);
  HttpReply answer(std::string_view name, const HttpRequest& request);
  [[nodiscard]] Frames frames_in(const Query& query) const;
  std::string remembered(const std::string& key, const std::function<std::string()>& work_out);

  Setting setting_;
  std::string token_;
  Indexes indexes_;
  std::mutex mutex_;  // Guards the next two.
  std::map<std::string, std::string> slow_answers_;
  size_t slow_answer_bytes_ = 0;
  std::unique_ptr<HttpServer> server_;
};

}  // namespace pt2calls::browser
