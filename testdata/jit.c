// A small JIT. It loads two functions, replaces one in place and then moves it, and notes all that
// in jit-PID.dump and perf-PID.map, in the current folder. Last it makes what python -X perf does.
#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <x86intrin.h>

#include "sample.h"

typedef void (*Callback)(void);
typedef void (*Generated)(Callback);

struct Record {
  uint32_t kind, size;
  uint64_t stamp;
  uint32_t pid, tid;
  uint64_t unused;
};

static int dump;
static int map;

static void put(const void* bytes, size_t size) {
  if (write(dump, bytes, size) != (ssize_t)size) _exit(1);
}

static void open_files(void) {
  char name[32];
  (void)snprintf(name, sizeof name, "perf-%d.map", getpid());
  map = open(name, O_CREAT | O_WRONLY, 0644);
  (void)snprintf(name, sizeof name, "jit-%d.dump", getpid());
  dump = open(name, O_CREAT | O_RDWR, 0644);
  // The mapping is how a recording learns of the file.
  if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED) _exit(1);
  const uint32_t header[] = {0x4a695444, 1, 40, EM_X86_64, 0, getpid()};
  const uint64_t stamp_and_flags[] = {__rdtsc(), 1};
  put(header, sizeof header);
  put(stamp_and_flags, sizeof stamp_and_flags);
}

static void put_record(uint32_t kind, const uint64_t* fields, size_t size, size_t more) {
  const struct Record record = {
      kind, sizeof record + size + more, __rdtsc(), getpid(), getpid(), fields[kind]};
  put(&record, sizeof record);
  put(fields, size);
}

static void load(char* place, const char* name, const char* code, size_t size, uint64_t index) {
  memcpy(place, code, size);
  const uint64_t fields[] = {(uint64_t)place, size, index};
  put_record(0, fields, sizeof fields, strlen(name) + 1 + size);
  put(name, strlen(name) + 1);
  put(code, size);
  dprintf(map, "%lx %zx %s\n", (uint64_t)place, size, name);
}

static void move(char* from, char* to, size_t size, uint64_t index) {
  memcpy(to, from, size);
  memset(from, 0xcc, size);
  const uint64_t fields[] = {(uint64_t)from, (uint64_t)to, size, index};
  put_record(1, fields, sizeof fields, 0);
}

KEEP static void native(void) { WORK(); }

KEEP static void run(const char* code) {
  ((Generated)code)(native);
  WORK();
}

int main(void) {
  static const char kOuter[] =
      "\x50\xe8\x3a\0\0\0\xff\xd7\x58\xc3";  // Calls +0x40, then its argument.
  static const char kFirst[] = "\x90\xc3";
  static const char kSecond[] = "\x31\xc0\x74\x01\xcc\xc3";  // Branches over a trap.
  static const char kPython[] = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
  open_files();
  char* code =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  load(code, "js:outer", kOuter, sizeof kOuter - 1, 1);
  load(code + 0x40, "js:first", kFirst, sizeof kFirst - 1, 2);
  run(code);
  load(code + 0x40, "js:second", kSecond, sizeof kSecond - 1, 3);
  run(code);
  move(code + 0x40, code + 0x80, sizeof kSecond - 1, 3);
  run(code + 0x80);
  load(code + 0xc0, "py::greet:hello.py", kPython, sizeof kPython - 1, 4);
  ((void (*)(int, int, int, Callback))(code + 0xc0))(0, 0, 0, native);
  return 0;
}
