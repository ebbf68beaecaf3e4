#include <exception>
#include <new>

#include "cli/command_line.h"
#include "cli/messages.h"

int main(int argc, char** argv) {
  using pt2calls::ExitStatus;
  ExitStatus status = ExitStatus::kFailed;
  try {
    status = pt2calls::run_command_line(argc, argv);
  } catch (const std::bad_alloc&) {
    pt2calls::tell("out of memory");
  } catch (const std::exception& error) {
    pt2calls::tell(error.what());
  }
  return static_cast<int>(status);
}
