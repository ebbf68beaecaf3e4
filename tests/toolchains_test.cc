// Function bounds and stack switches in code that ordinary compiler options do not make.

#include <set>
#include <string>

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

class Toolchains : public ProductTest {
 protected:
  // `code` defines top(), which main calls twice. The symbols `hidden*` are stripped.
  void record_assembly(const std::string& code) const {
    scratch.write("code.s",
                  ".globl top\n" + code + "\n.type mark, @function; mark: ret; .size mark, 1\n");
    scratch.write("main.c",
                  "void top(void); void _exit(int); int main(void) { top(); top(); _exit(0); }");
    scratch.run(
        "gcc main.c code.s -Wl,-z,noexecstack,-z,now -o sample; objcopy -w -N 'hidden*' sample");
    expect_no_wrong_stack("./sample");
  }
};

TEST_F(Toolchains, ASymbolWithNoSizeDoesNotNameTheNextFunction) {
  record_assembly(
      R"(top: call fill; call dispatch; call hidden_a; lea hidden_b(%rip), %rax; call *%rax; ret
.globl fill; fill: ret
hidden_b: ret
.globl dispatch; dispatch: lea 1f(%rip), %rax; jmp *%rax
1: call mark; ret
hidden_a: ret)");
  EXPECT_EQ(calls_of("fill"), 2);
  EXPECT_EQ(calls_of("dispatch"), 2);
  EXPECT_EQ(calls_of("sample+*"), 4);
  EXPECT_EQ(stacks_at("mark", "*"), (Stacks{{"main top dispatch mark", 2}}));
}

TEST_F(Toolchains, AnAssemblersLocalLabelsArePartsOfTheirFunction) {
  record_assembly(R"(top: mov $3, %ecx
again: dec %ecx; jnz again; jmp top.done
top.done: call helper; ret
helper: call mark; ret)");
  EXPECT_EQ(stacks_at("mark", "*"), (Stacks{{"main top helper mark", 2}}));
  EXPECT_EQ(calls_of("again,top.done"), 0);
}

TEST_F(Toolchains, AnInterpretersHandlersAreOneFunction) {
  record_assembly(R"(.type top, @function; top: .cfi_startproc
  push %rbx; .cfi_def_cfa_offset 16; lea op_work(%rip), %rax; jmp *%rax; .size top, .-top
.type op_work, @function; op_work: call mark; lea op_halt(%rip), %rax; jmp *%rax; .size op_work, .-op_work
.type op_halt, @function; op_halt: pop %rbx; ret; .size op_halt, .-op_halt
.cfi_endproc)");
  EXPECT_EQ(stacks_at("mark", "*"), (Stacks{{"main top mark", 2}}));
  EXPECT_EQ(calls_of("op_*"), 0);
}

TEST_F(Toolchains, FramesThatARecursionDropsAreNeverUnmarked) {
  for (const std::string leave :
       {"add $24, %rsp; lea 2b(%rip), %rax; jmp *%rax", "add $16, %rsp; ret"}) {
    record_assembly(R"(.type top, @function; top: mov $4, %edi; call down; ret; .size top, .-top
.type down, @function; down: dec %edi; jnz 1f; call leave
1: call down
2: call mark; ret; .size down, .-down
.type leave, @function; leave: )" +
                    leave + "; .size leave, .-leave");
  }
}

TEST_F(Toolchains, BoltsWarmPartIsItsFunction) {
  record_assembly(R"(.type top, @function; top: jmp top.warm; .size top, .-top
.type top.warm, @function; top.warm: call mark; ret; .size top.warm, .-top.warm)");
  EXPECT_EQ(stacks_at("mark", "*"), (Stacks{{"main top mark", 2}}));
}

TEST_F(Toolchains, LandingPadsMayLieInAnotherPartOfAFunction) {
  scratch.run(
      "clang++-19 -std=c++20 -O2 -ffunction-sections -fbasic-block-sections=all "
      "$TESTDATA/exceptions.cc $TESTDATA/thrower.cc -o sample");
  expect_no_wrong_stack("./sample");
  EXPECT_EQ(calls_of("*__part*"), 0);
  EXPECT_THAT(scratch.run("pt2calls"), Not(HasSubstr("(guess)")));
}

TEST_F(Toolchains, EveryWayToSwitchStacksMakesAFiber) {
  for (const std::string shape : {"-DBY_MOV", "-DBY_XCHG", "-DBY_POP", "-DWITH_FRAME_POINTER",
                                  "-DWRITTEN_OUT", "-DWRITTEN_OUT -O0", "-DBY_TAIL_CALL", "-m32"}) {
    SCOPED_TRACE(shape);
    build("switches.c", "-O2 -Wl,-z,now " + shape);
    expect_no_wrong_stack("./sample");
    const std::string own = "main,body,resume,yield,in_*";
    EXPECT_EQ(stacks_at("in_fiber", own), (Stacks{{"body in_fiber", 3}}));
    EXPECT_EQ(stacks_at("in_caller", own), (Stacks{{"main in_caller", 3}}));
    EXPECT_EQ(calls_of("resume,yield"), 6);
    expect_same_text(scratch.run("pt2calls -f jsonl --engine libipt"),
                     scratch.run("pt2calls -f jsonl"));
    std::map<std::string, std::set<int>> numbers;
    for (const json& record : records_in(scratch.run("pt2calls -f jsonl --only 'in_*'"))) {
      if (record.contains("via")) numbers[record["function"]].insert(record["stack"].get<int>());
    }
    EXPECT_EQ(numbers["in_fiber"].size() + numbers["in_caller"].size(), 2);
    EXPECT_NE(numbers["in_fiber"], numbers["in_caller"]);
  }
}

TEST_F(Toolchains, ASplitStackCountsEachCallOnce) {
  scratch.write("deep.c", R"(volatile int sink; void mark(void) { ++sink; }
    void deep(int n) { volatile char pad[9000]; pad[0] = 0; if (n > 0) deep(n - 1); else mark(); }
    int main(void) { deep(6); mark(); })");
  for (const std::string linker : {"bfd", "gold"}) {
    scratch.run("gcc -fsplit-stack -fuse-ld=" + linker +
                " deep.c -Wl,-z,now -o sample; pt2calls simulate --start-at main -- ./sample");
    EXPECT_GT(calls_of("__morestack"), 0);
    EXPECT_EQ(calls_of("deep"), 7);
    EXPECT_THAT(scratch.run("pt2calls"), Not(HasSubstr("(guess)")));
  }
}

TEST_F(Toolchains, ThirtyTwoBitLongjmpsAreFollowed) {
  build("longjmp.c", "-O2 -m32");
  expect_no_wrong_stack("./sample");
  EXPECT_THAT(scratch.run("pt2calls"), Not(HasSubstr("(guess)")));
}

}  // namespace
}  // namespace pt2calls::test
