#pragma once

#include <sys/stat.h>

#include <string>

namespace pt2calls {

// The permission bits that `copy` may keep without giving access to anyone who cannot read the file
// at `source`. The owner's bits are always kept. If `source` does not exist, all bits are.
mode_t permissions_within(const std::string& source, const struct stat& copy);

// Removes from `folder` the permission bits that permissions_within() does not allow.
void keep_folder_as_private_as(const std::string& source, const std::string& folder);

}  // namespace pt2calls
