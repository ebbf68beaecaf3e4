#include <exception>

#include "base/error.h"
#include "cli/command_line.h"
#include "cli/messages.h"
#include "cli/overwritten_files.h"

int main(int argc, char** argv) {
  using pt2calls::ExitStatus;
  pt2calls::exit_if_mapped_file_shrinks();
  ExitStatus status = ExitStatus::kFailed;
  try {
    status = pt2calls::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    pt2calls::tell(pt2calls::failure_text(error));
  }
  return static_cast<int>(status);
}
