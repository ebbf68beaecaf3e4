#include "base/permissions.h"

#include <sys/xattr.h>

namespace pt2calls {

mode_t permissions_within(const std::string& source, const struct stat& copy) {
  struct stat original{};
  if (stat(source.c_str(), &original) != 0) return ACCESSPERMS;
  // With an access list, the bits no longer say who can read.
  if (getxattr(source.c_str(), "system.posix_acl_access", nullptr, 0) > 0) return S_IRWXU;
  const bool group_reads = (original.st_mode & S_IRGRP) != 0;
  const bool others_read = (original.st_mode & S_IROTH) != 0;
  if (group_reads && others_read) return ACCESSPERMS;
  return group_reads && copy.st_gid == original.st_gid ? S_IRWXU | S_IRWXG : S_IRWXU;
}

void keep_folder_as_private_as(const std::string& source, const std::string& folder) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0) return;
  // This fails only on a file system that has no permissions, such as FAT.
  chmod(folder.c_str(), status.st_mode & (permissions_within(source, status) | S_ISGID));
}

}  // namespace pt2calls
