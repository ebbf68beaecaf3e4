#pragma once

namespace pt2calls {

// Reading a mapped file that has become shorter raises SIGBUS. From this call on, that ends the
// process with a message that names the file. The library and the server of `browse` must go on,
// and call survive_shrinking_files() instead.
void exit_if_mapped_file_shrinks();

}  // namespace pt2calls
