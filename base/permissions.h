#pragma once

#include <sys/stat.h>

#include <string>

namespace pt2calls {

// The permission bits that `copy` may keep, if it is to be closed to all who cannot read the file
// at `source`. Its owner keeps all. If there is no such file, so do the others.
mode_t permissions_within(const std::string& source, const struct stat& copy);

// Takes the other permissions away from a folder.
void keep_folder_as_private_as(const std::string& source, const std::string& folder);

}  // namespace pt2calls
