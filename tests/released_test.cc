// What a release wrote must keep opening, and today's outputs may differ from its only by new keys.

#include <algorithm>
#include <string>

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

// Drops from `now` the keys that `released` does not have, at any depth.
void drop_added_keys(json& now, const json& released) {
  if (now.is_object() && released.is_object()) {
    for (auto member = now.begin(); member != now.end();) {
      if (released.contains(member.key())) {
        drop_added_keys(*member, released[member.key()]);
        ++member;
      } else {
        member = now.erase(member);
      }
    }
  } else if (now.is_array() && released.is_array()) {
    for (size_t i = 0; i < std::min(now.size(), released.size()); ++i)
      drop_added_keys(now[i], released[i]);
  }
}

class Released : public ProductTest {
 protected:
  Released() { scratch.run("cp -a $TESTDATA/released/0.1.0/. ."); }

  // Expects that the command has no complaint, and prints what the stored file has.
  void expect_output(const std::string& command, const std::string& stored, int status = 0) const {
    SCOPED_TRACE(command);
    const Outcome outcome = scratch.try_run(command);
    ASSERT_EQ(outcome.status, status) << outcome.err;
    EXPECT_EQ(outcome.err, "");
    const auto parse = [&](const std::string& text) {
      return stored.ends_with(".jsonl") ? json(records_in(text)) : json::parse(text);
    };
    const json released = parse(scratch.read(stored));
    json now = parse(outcome.out);
    drop_added_keys(now, released);
    EXPECT_EQ(json::diff(released, now), json::array());
  }
};

TEST_F(Released, APackGivesTheSameJson) {
  expect_output("pt2calls --strict pack/ -f jsonl", "calls.jsonl");
  expect_output("pt2calls report --strict pack/ -f json", "report.json");
  expect_output("pt2calls info pack/ -f json", "info.json");
  expect_output("pt2calls diff pack/ other-sleds.xray -f json", "diff.json", 1);
}

TEST_F(Released, APackGivesTheSameXrayLogAndMap) {
  scratch.run("pt2calls --strict pack/ -o now.xray");
  EXPECT_EQ(scratch.read("now.xray"), scratch.read("calls.xray"));
  EXPECT_EQ(scratch.read("now.xray.map"), scratch.read("calls.xray.map"));
}

TEST_F(Released, AnXrayLogOpensWithItsMapInLlvmXray) {
  EXPECT_THAT(scratch.run("llvm-xray-19 account calls.xray --instr_map=calls.xray.map"),
              HasSubstr("count_down"));
}

TEST_F(Released, ALogOfSledsOpensWithItsProgram) {
  scratch.run("cp pack/.debug/.build-id/*/*/elf sample");
  expect_output("pt2calls report other-sleds.xray --exe sample -f json", "log-report.json");
}

TEST_F(Released, ASimulatedRecordingOpens) {
  expect_output("pt2calls --strict simulated.data --buildid-dir pack/.debug -f jsonl",
                "simulated.jsonl");
}

}  // namespace
}  // namespace pt2calls::test
