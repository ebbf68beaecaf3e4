#include "browser/http_module.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/error.h"

namespace pt2calls::browser {

std::unique_ptr<HttpServer> start_http_server(const HttpSetting& setting) {
  constexpr const char* kName = "libpt2calls-http.so";
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // A program that has been built and not installed has the module beside it.
  const std::filesystem::path path = std::filesystem::exists(folder / kName)
                                         ? folder / kName
                                         : folder / HTTP_MODULE_FOLDER / kName;
  void* const module = dlopen(path.lexically_normal().c_str(), RTLD_NOW);
  void* const start = module == nullptr ? nullptr : dlsym(module, "pt2calls_start_http");
  if (start == nullptr)
    throw Error("cannot load the web server: {}. Install pt2calls again.", dlerror());
  std::unique_ptr<HttpServer> server(
      reinterpret_cast<decltype(&pt2calls_start_http)>(start)(&setting));
  if (!server)
    throw Error("cannot listen on 127.0.0.1:{}: {}. Give another --port, or none for any free one.",
                setting.port, errno_text());
  return server;
}

}  // namespace pt2calls::browser
