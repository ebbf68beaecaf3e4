// The cache of indexes never changes an answer.

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

class Cache : public ProductTest {
 protected:
  // A smaller recording would not be cached. A file counts as unchanged only if it is 10 ms old.
  void SetUp() override {
    scratch.run(R"(
      gcc -O2 -fno-builtin $TESTDATA/workloads/plt_loop.c -o sample
      qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,out=perf.data ./sample 400000 >/dev/null
      sleep 0.05)");
  }

  // The output, the warnings and the exit status of some questions.
  [[nodiscard]] std::string answers(const std::string& options) const {
    return scratch.run(fmt::format(R"(
      for question in 'report -f json' 'info -f json' 'last -f json' 'graph --plt hide' \
          '--time=-20us, -f jsonl' '--root abs --slowest 2' 'list no_such_name'; do
        pt2calls $question {} 2>&1 || echo "status $?"
      done)",
                                   options));
  }
  // An entry that is written again gets a new inode while this link holds the old one.
  void hold_entry() const { scratch.run("ln -f .cache/pt2calls/* held"); }
  [[nodiscard]] bool has_held_entry() const {
    return scratch.try_run("[[ $(echo .cache/pt2calls/*) -ef held ]]").status == 0;
  }

  // Returns the answers, after checking that `change` has made the cache rebuild its entry.
  std::string expect_rebuild_after(const std::string& change) {
    scratch.run("pt2calls report");
    hold_entry();
    scratch.run(change + "; sleep 0.05");
    const std::string expected = answers("--no-cache");
    EXPECT_TRUE(has_held_entry());
    expect_same_text(answers(""), expected);
    EXPECT_FALSE(has_held_entry());
    return expected;
  }
};

TEST_F(Cache, IsWrittenOnceAndThenUsed) {
  const std::string expected = answers("--no-cache");
  EXPECT_THAT(expected, HasSubstr("abs@plt"));
  EXPECT_NE(scratch.try_run("test -e .cache").status, 0);
  scratch.run("pt2calls graph");
  hold_entry();
  expect_same_text(answers(""), expected);
  EXPECT_TRUE(has_held_entry());
  EXPECT_EQ(scratch.run("stat -c %a .cache/pt2calls held"), "700\n600\n");
  EXPECT_EQ(scratch.run("XDG_CACHE_HOME=$PWD/other pt2calls info >/dev/null; ls other"),
            "pt2calls\n");
}

TEST_F(Cache, GainsTheOutliersOnceAndKeepsThemFromOtherSelections) {
  const auto lists = [&](const std::string& options) {
    return scratch.run(fmt::format(R"(
      for words in '' '-f json' '--top 2' '--root main -f json' '--tail-calls sibling -f json'; do
        pt2calls list $words {} 2>&1
      done)",
                                   options));
  };
  const std::string expected = lists("--no-cache");
  EXPECT_THAT(expected, HasSubstr("median_ns"));
  scratch.run("pt2calls list --root main; pt2calls list --tail-calls sibling");
  hold_entry();
  expect_same_text(lists(""), expected);
  EXPECT_FALSE(has_held_entry());
  hold_entry();
  expect_same_text(lists(""), expected);
  EXPECT_TRUE(has_held_entry());
  expect_same_text(answers(""), answers("--no-cache"));
}

// With no index, an export looks ahead by itself.
TEST_F(Cache, KeepsWhatLaterReturnsSayOfEachGap) {
  scratch.run(R"(
    qemu-x86_64 -plugin $BUILD/libpt2calls-qemu.so,out=perf.data,overflow_every=5000 \
      ./sample 400000 >/dev/null
    sleep 0.05)");
  const std::string question = "{ pt2calls -f jsonl | md5sum; } 2>&1";
  const std::string expected = scratch.run(question);
  EXPECT_THAT(expected, HasSubstr("overflow"));
  EXPECT_NE(scratch.try_run("test -e .cache").status, 0);
  scratch.run("pt2calls report");
  hold_entry();
  expect_same_text(scratch.run(question), expected);
  EXPECT_TRUE(has_held_entry());
}

TEST_F(Cache, FollowsAProgramThatIsRemovedAndFoundLater) {
  const std::string with_program = answers("--no-cache");
  EXPECT_THAT(expect_rebuild_after("mv sample away"), HasSubstr("was not found"));
  expect_same_text(expect_rebuild_after("mv away sample"), with_program);
}

// The build-id stays the same.
TEST_F(Cache, FollowsAProgramThatIsRewritten) {
  EXPECT_THAT(expect_rebuild_after("objcopy --redefine-sym main=renamed_main sample"),
              HasSubstr("renamed_main"));
}

TEST_F(Cache, FollowsADebugFileThatIsFoundLater) {
  scratch.run(R"(objcopy --only-keep-debug sample away.debug
                 cp away.debug sample.debug
                 objcopy --strip-all --add-gnu-debuglink=sample.debug sample
                 rm sample.debug)");
  EXPECT_THAT(answers(""), Not(HasSubstr(R"("function": "frame_dummy")")));
  EXPECT_THAT(expect_rebuild_after("mv away.debug sample.debug"),
              HasSubstr(R"("function": "frame_dummy")"));
}

// The file keeps its inode, its size, its time and its first and last bytes.
TEST_F(Cache, FollowsARecordingThatIsOverwrittenInPlace) {
  EXPECT_THAT(expect_rebuild_after(R"(
      touch -r perf.data then
      head -c 3000 /dev/zero | tr '\0' '\377' |
        dd of=perf.data bs=1000 seek=700 conv=notrunc status=none
      touch -r then perf.data)"),
              HasSubstr("gap"));
}

TEST_F(Cache, ReplacesADamagedOrHalfWrittenEntry) {
  expect_rebuild_after("truncate -s $(($(stat -c %s held) / 2)) held");
  expect_rebuild_after("printf damage | dd of=held bs=1 seek=100 conv=notrunc status=none");
}

TEST_F(Cache, ServesCommandsThatRunAtOnce) {
  scratch.run(R"(
    pt2calls report -f json --no-cache >expected
    for round in empty filled; do
      for i in 1 2 3 4 5 6; do pt2calls report -f json >$i.json 2>&1 & done
      wait
      for i in 1 2 3 4 5 6; do cmp expected $i.json; done
    done)");
  EXPECT_EQ(scratch.run("ls -A .cache/pt2calls | wc -l"), "1\n");
}

// Not even root can write to /proc.
TEST_F(Cache, IsDoneWithoutWhereItCannotBeWritten) {
  const std::string expected = scratch.run("pt2calls report --no-cache 2>&1");
  for (const std::string obstacle : {"ulimit -f 8;", "HOME=/proc", "env -u HOME"})
    EXPECT_EQ(scratch.run("(" + obstacle + " pt2calls report 2>&1) | cat"), expected) << obstacle;
  EXPECT_EQ(scratch.run("ls -A .cache/pt2calls"), "");
}

}  // namespace
}  // namespace pt2calls::test
