#include "symbolizer/build_id_cache.h"

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"

namespace pt2calls {

std::string default_build_id_cache() {
  const char* home = std::getenv("HOME");
  return home == nullptr || *home == '\0' ? "" : std::string(home) + "/.debug";
}

std::string build_id_link(const std::string& root, const std::string& build_id) {
  return fmt::format("{}/.build-id/{}/{}", root, build_id.substr(0, 2), build_id.substr(2));
}

void cache_vdso(const std::string& root, const Module& vdso, Bytes image) {
  namespace fs = std::filesystem;
  if (root.empty()) throw Error("there is no home folder for the build-id cache");
  const fs::path folder = fs::path(vdso.path) / vdso.build_id;
  const fs::path link = build_id_link(root, vdso.build_id);
  // If either fails, so does writing the file, with the cause.
  std::error_code failure;
  fs::create_directories(root / folder, failure);
  fs::create_directories(link.parent_path(), failure);
  OutputFile file(root / folder / "vdso");
  file.write(as_text(image));
  file.commit();
  fs::create_directory_symlink("../.." / folder, link, failure);
  if (failure && failure != std::errc::file_exists) {
    throw Error("{}: cannot make the link: {}", link.string(), failure.message());
  }
}

}  // namespace pt2calls
