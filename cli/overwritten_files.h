#pragma once

namespace pt2calls {

// Reading a mapped file that has become shorter raises SIGBUS. From this call on, that ends the
// process with a message that names the file. Signals belong to the program, so the library does
// not call this.
void exit_if_mapped_file_shrinks();

}  // namespace pt2calls
