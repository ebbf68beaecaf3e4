#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/descriptor.h"

namespace pt2calls {

// Where a shell would find the program.
std::optional<std::string> find_program(const std::string& name);
// Returns a null-terminated argv for exec. It points into `words`.
std::vector<char*> argv_of(std::vector<std::string>& words);
// The end to read from comes first. Both close at an exec.
std::pair<Descriptor, Descriptor> make_pipe();
// As in "exited with status 3", for a status from waitpid(). Empty if the program succeeded.
std::string abnormal_end_of(int status);

}  // namespace pt2calls
