#pragma once

#include <string>

namespace pt2calls::test {

// The part of a printed tree that a sample's source shows: its own functions and the PLT stubs
// that they call, without times. Other frames' children move up. A blank line ends each thread.
std::string own_tree(const std::string& tree);

}  // namespace pt2calls::test
