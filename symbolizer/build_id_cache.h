#pragma once

#include <string>

#include "base/bytes.h"
#include "model/code.h"

namespace pt2calls {

// perf's cache of the files that its recordings need:
//   ROOT/<path>/<build-id>/{elf,vdso,debug}, and ROOT/.build-id/ab/cdef..., a link to that folder.

// ~/.debug, or nothing if there is no home folder.
std::string default_build_id_cache();

// ROOT/.build-id/ab/cdef...; the folder of debug files has the same layout.
std::string build_id_link(const std::string& root, const std::string& build_id);

// These store an image of the vdso, and a file that has a build-id. They throw Error if they
// cannot.
void cache_vdso(const std::string& root, const Module& vdso, Bytes image);
void cache_file(const std::string& root, const Module& module);

}  // namespace pt2calls
