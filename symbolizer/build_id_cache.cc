#include "symbolizer/build_id_cache.h"

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/output_file.h"
#include "symbolizer/elf_file.h"

namespace pt2calls {

std::string default_build_id_cache() {
  const char* home = std::getenv("HOME");
  return home == nullptr || *home == '\0' ? "" : std::string(home) + "/.debug";
}

std::string build_id_link(const std::string& root, const std::string& build_id) {
  return fmt::format("{}/.build-id/{}/{}", root, build_id.substr(0, 2), build_id.substr(2));
}

namespace {

bool is_build_of(const Module& module, const std::string& path) {
  try {
    return ElfFile::open(path)->build_id().starts_with(module.build_id);
  } catch (const Error&) {
    return false;
  }
}

// Returns the folder for the module's files.
std::filesystem::path add_cache_entry(const std::string& root, const Module& module) {
  namespace fs = std::filesystem;
  if (root.empty()) throw Error("there is no home folder for the build-id cache");
  const fs::path folder = fs::path(module.path).relative_path() / module.build_id;
  const fs::path link = build_id_link(root, module.build_id);
  std::error_code failure;
  fs::create_directories(root / folder, failure);
  if (!failure) fs::create_directories(link.parent_path(), failure);
  if (!failure) fs::create_directory_symlink("../.." / folder, link, failure);
  if (failure && failure != std::errc::file_exists)
    throw Error("{}: cannot add to the build-id cache: {}", root, failure.message());
  return root / folder;
}

}  // namespace

void cache_vdso(const std::string& root, const Module& vdso, Bytes image) {
  OutputFile file(add_cache_entry(root, vdso) / "vdso");
  file.write(as_text(image));
  file.commit();
}

void cache_file(const std::string& root, const Module& module) {
  namespace fs = std::filesystem;
  std::error_code failure;
  const std::string known = build_id_link(root, module.build_id) + "/elf";
  if (is_build_of(module, known) || !is_build_of(module, module.path)) return;
  // Any existing entry is stale: it is a hard link to a file that was overwritten in place.
  fs::remove(known, failure);
  add_cache_entry(root, module);
  const fs::path copy = known;
  // Use a hard link, as perf does. Package updates and linkers replace a file rather than overwrite
  // it, so the link keeps the old content.
  fs::create_hard_link(module.path, copy, failure);
  if (failure) fs::copy_file(module.path, copy, fs::copy_options::skip_existing, failure);
  if (failure)
    throw Error("{}: cannot copy it to {}: {}", module.path, copy.string(), failure.message());
}

}  // namespace pt2calls
