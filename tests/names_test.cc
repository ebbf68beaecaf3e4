// Where names and lines come from, and code that is no longer where its file put it.

#include <string>

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

class NamesAndLines : public ProductTest {
 protected:
  void record_sample(const std::string& start = "main") const {
    scratch.run("pt2calls simulate --start-at " + start + " -- ./sample");
  }
  [[nodiscard]] json source_of(const std::string& function) const {
    return run_for_json("pt2calls report --source -f json --only " +
                        function)["functions"][0]["source"];
  }
};

TEST_F(NamesAndLines, ComeFromMiniDebugInfo) {
  record("requests.c", "-O2 -g");
  scratch.run(
      "objcopy --only-keep-debug sample mini; objcopy -S -K look_up mini; xz mini; strip sample");
  EXPECT_EQ(calls_of("look_up"), 0);
  EXPECT_THAT(scratch.try_run("pt2calls report --module sample").err, HasSubstr("-dbgsym"));
  scratch.run("cp sample bare; objcopy --add-section .gnu_debugdata=mini.xz bare sample");
  EXPECT_EQ(calls_of("look_up"), 20);
  scratch.run("truncate -s 100 mini.xz; objcopy --add-section .gnu_debugdata=mini.xz bare sample");
  EXPECT_THAT(scratch.try_run("pt2calls").err, HasSubstr(".gnu_debugdata is damaged"));
}

TEST_F(NamesAndLines, LinesComeFromCompressedSections) {
  for (const std::string packing : {"zstd", "zlib", "zlib-gnu"}) {
    record("requests.c", "-O1 -g -Wl,--compress-debug-sections=" + packing);
    EXPECT_EQ(
        source_of("parse").get<std::string>() + "\n",
        scratch.run(
            "echo $TESTDATA/requests.c:$(grep -n 'int parse' $TESTDATA/requests.c | cut -d: -f1)"));
  }
}

TEST_F(NamesAndLines, DiscardedFunctionsAndTheFunctionBeforeGiveNoLine) {
  std::string source = "volatile int sink; void bare(void);\nvoid unused(void) {\n";
  for (int line = 3; line < 1500; ++line) source += fmt::format("sink = {};\n", line);
  scratch.write("lines.c", source + R"(}
void used(void) { sink = 1; }
int main(void) { used(); bare(); return 0; })");
  scratch.write("between.c", R"(void before(void) {}
__asm__(".globl bare; .type bare, @function; bare: ret; .size bare, 1");
void after(void) {})");
  scratch.run(
      "gcc -g -c between.c; gcc -g -ffunction-sections -Wl,--gc-sections lines.c between.o -o "
      "sample");
  record_sample();
  EXPECT_EQ(source_of("used"), scratch.path("lines.c:1501"));
  EXPECT_EQ(source_of("bare"), nullptr);
}

TEST_F(NamesAndLines, FoldedFunctionsMatchAndShowEachName) {
  scratch.write("twins.c", R"(volatile int sink;
    __attribute__((noinline)) void zap(void) { ++sink; }
    __attribute__((noinline)) void charge_card(void) { ++sink; }
    int main(int argc, char** argv) { if (argc > 5) zap(); charge_card(); charge_card(); return 0; })");
  scratch.run("clang-19 -O2 -ffunction-sections -fuse-ld=lld-19 -Wl,--icf=all twins.c -o sample");
  record_sample();
  EXPECT_EQ(calls_of("charge_card"), 2);
  EXPECT_THAT(scratch.run("pt2calls"), HasSubstr("zap  [sample] (also charge_card)"));
  EXPECT_THAT(scratch.run("pt2calls report --coverage"), HasSubstr("2 calls  charge_card"));
}

TEST_F(NamesAndLines, TextThatMovedToAnonymousMemoryIsReadFromItsFileAsAGuess) {
  record("moved_text.c", "-O2 -fno-toplevel-reorder -Wl,-z,now");
  EXPECT_EQ(stacks_at("leaf", "top,leaf"), (Stacks{{"top? leaf?", 2}}));
  const Outcome outcome = scratch.try_run("pt2calls --strict -f jsonl");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("huge pages"));
  expect_same_text(scratch.run("pt2calls -f jsonl --engine libipt"), outcome.out);

  scratch.run("pt2calls simulate --start-at main -- ./sample rewritten");
  for (const std::string engine : {"cached", "libipt"})
    EXPECT_EQ(calls_of("leaf", "--engine " + engine), 0);
}

TEST_F(NamesAndLines, ADeletedLibraryIsFoundUnderItsOwnName) {
  scratch.write("app.c", R"(#include <unistd.h>
    void run(void (*)(void)); void back(void) {} void top(void) { run(back); }
    int main(void) { unlink("libold.so"); top(); })");
  scratch.run(
      "gcc -O2 -shared -fPIC $TESTDATA/plugin.c -o libold.so; gcc app.c $PWD/libold.so -o sample\n"
      "mkdir -p root$PWD; cp libold.so root$PWD");
  record_sample("top");
  EXPECT_THAT(scratch.run("pt2calls --symfs root"), HasSubstr("first  [libold.so"));
}

TEST_F(NamesAndLines, HidingThePltKeepsATargetThatTheResolverCalls) {
  scratch.write("audit.c", R"(#define _GNU_SOURCE
    #include <link.h>
    unsigned la_version(unsigned version) { return version; }
    unsigned la_objopen(struct link_map* m, Lmid_t l, uintptr_t* c) { return LA_FLG_BINDTO | LA_FLG_BINDFROM; }
    Elf64_Addr la_x86_64_gnu_pltenter(Elf64_Sym* symbol, unsigned n, uintptr_t* r, uintptr_t* d,
        La_x86_64_regs* g, unsigned* f, const char* s, long* frame) { *frame = 64; return symbol->st_value; }
    unsigned la_x86_64_gnu_pltexit(Elf64_Sym* y, unsigned n, uintptr_t* r, uintptr_t* d,
        const La_x86_64_regs* i, La_x86_64_retval* o, const char* s) { return 0; })");
  scratch.write(
      "app.c",
      "int getppid(void); void _exit(int); int main(void) { getppid(); getppid(); _exit(0); }");
  scratch.run(
      "gcc -shared -fPIC audit.c -o audit.so; gcc app.c -Wl,-z,lazy,--audit=$PWD/audit.so -o "
      "sample");
  record_sample();
  EXPECT_EQ(scratch.run("pt2calls report --callers getppid -f csv | cut -d, -f1,4 | tail -n +2"),
            "main,2\n");
}

TEST_F(NamesAndLines, StartAtSkipsTheLoadersPrivateCopy) {
  scratch.write("app.c", "int getpid(void); int main(void) { return getpid() == 0; }");
  scratch.run("gcc app.c -o sample");
  record_sample("getpid");
  EXPECT_THAT(scratch.run("pt2calls"), HasSubstr("getpid  [libc.so.6]"));
}

TEST_F(NamesAndLines, PythonsTrampolinesAreKnownByTheirSize) {
  for (const std::string code :
       {R"(\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3)", R"(\x55\x48\x89\xe5\xff\xd1\x5d\xc3)"}) {
    for (const std::string endbr : {"", R"(\xf3\x0f\x1e\xfa)"}) {
      scratch.write("python.c", "#define CODE \"" + endbr + code + R"c("
        #include <stdio.h>
        #include <string.h>
        #include <sys/mman.h>
        #include <unistd.h>
        void eval(void) {}
        void start(void (*code)(int, int, int, void*)) { code(0, 0, 0, eval); _exit(0); }
        int main(void) {
          void* code = mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          char name[32];
          sprintf(name, "perf-%d.map", getpid());
          FILE* map = fopen(name, "w");
          fprintf(map, "%lx %zx py::f\n", (long)code, sizeof CODE - 1);
          fclose(map);
          start(memcpy(code, CODE, sizeof CODE));
        })c");
      scratch.run("gcc python.c -Wl,-z,now -o sample");
      record_sample("start");
      EXPECT_EQ(stacks_at("eval", "start,py::*,eval"), (Stacks{{"start py::f eval", 1}}))
          << endbr << code;
    }
  }
}

}  // namespace
}  // namespace pt2calls::test
