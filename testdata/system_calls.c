// Makes the same system call over and over, so that each one resumes where the others do.
#include <unistd.h>

int main(void) {
  for (int i = 0; i < 100; ++i) (void)getppid();
  return 0;
}
