// Writes the man page or a completion script, for the build: pt2calls-reference KIND FILE
#include "base/output_file.h"
#include "cli/command_line.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  pt2calls::OutputFile out(argv[2]);
  out.write(pt2calls::reference_page(argv[1]));
  out.commit();
  return 0;
}
