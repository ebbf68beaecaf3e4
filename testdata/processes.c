// fork, vfork, posix_spawn and exec. The program that is run is this one, with an argument.
#include <spawn.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sample.h"

KEEP void in_child(void) { WORK(); }
KEEP void in_new_program(void) { WORK(); }

KEEP int split(void) {
  const int child = fork();
  WORK();
  return child;
}

KEEP void run_with_vfork(char** command) {
  if (vfork() != 0) return;  // NOLINT(bugprone-unsafe-functions): it is what is tested.
  execv(command[0], command);
  _exit(1);
}

int main(int argc, char** argv) {
  char* command[] = {argv[0], "again", NULL};
  if (argc > 1) {
    in_new_program();
    return 0;
  }
  if (split() == 0) {
    in_child();
    return 0;
  }
  wait(NULL);
  run_with_vfork(command);
  wait(NULL);
  posix_spawn(NULL, command[0], NULL, NULL, command, NULL);
  wait(NULL);
  return 0;
}
