// Files from Debian's debuginfod, and from servers that misbehave. All are reached on loopback.

#include "tests/checks.h"

namespace pt2calls::test {
namespace {

class DebuginfodServers : public ProductTest {
 protected:
  void SetUp() override {
    record("requests.c", "-O2 -g");
    scratch.run(
        "mkdir served; objcopy --only-keep-debug sample served/sample.debug; strip sample; cp "
        "sample served");
  }

  // The server gets a free port as $PORT, and runs only as long as the command.
  [[nodiscard]] Outcome run_beside(const std::string& server, const std::string& command) const {
    return scratch.try_run(fmt::format(R"sh(
      export PORT=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
      unset http_proxy https_proxy all_proxy XDG_CACHE_HOME
      export DEBUGINFOD_URLS=
      {} >server.log 2>&1 &
      trap 'kill $! 2>/dev/null || true' EXIT
      export DEBUGINFOD_URLS=http://127.0.0.1:$PORT
      until (: <>/dev/tcp/127.0.0.1/$PORT) 2>/dev/null; do kill -0 $!; sleep 0.1; done
      {})sh",
                                       server, command));
  }

  // A server that answers every request by running this Python statement.
  [[nodiscard]] std::string mock(const std::string& answer) const {
    scratch.write("mock.py", fmt::format(R"(import http.server, os, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        {}
http.server.ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
)",
                                         answer));
    return "python3 mock.py";
  }

  static constexpr const char* kReport = "pt2calls report --module sample";
};

TEST_F(DebuginfodServers, SupplyDebugFilesAndMissingProgramsAndAreCached) {
  scratch.run("rm sample");
  const Outcome outcome = run_beside(
      "debuginfod -p $PORT -d index -F served",
      "until curl -s $DEBUGINFOD_URLS/metrics | grep 'found_executable_total.* 1' >/dev/null &&\n"
      "  curl -s $DEBUGINFOD_URLS/metrics | grep 'found_debuginfo_total.* 1' >/dev/null; do "
      "((++tries < 300)); sleep 0.1; done\n" +
          std::string(kReport));
  EXPECT_THAT(outcome.out, HasSubstr("look_up"));
  EXPECT_THAT(outcome.err, HasSubstr("asking debuginfod for " + scratch.path("sample")));
  const std::string cached = "unset XDG_CACHE_HOME; DEBUGINFOD_URLS=file://$PWD/nothing ";
  EXPECT_THAT(scratch.run(cached + kReport), HasSubstr("look_up"));
}

TEST_F(DebuginfodServers, ThatAreDownCostOnlyTheNames) {
  const Outcome outcome = run_beside(mock("pass"), "kill $!; wait; " + std::string(kReport));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("sample+0x"));
  EXPECT_THAT(outcome.err, HasSubstr("debuginfod: Connection refused"));
}

TEST_F(DebuginfodServers, ThatNeverAnswerAreGivenUp) {
  const Outcome outcome = run_beside(mock("time.sleep(600)"), "timeout 60 " + std::string(kReport));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("too slow"));
}

TEST_F(DebuginfodServers, ThatServeTheWrongFileAreNotBelieved) {
  scratch.run("gcc -O0 -g $TESTDATA/requests.c -o other");
  const Outcome outcome = run_beside(
      mock(
          R"(self.send_response(200); self.end_headers(); self.wfile.write(open("other", "rb").read()))"),
      kReport);
  EXPECT_THAT(outcome.out, ::testing::AllOf(HasSubstr("sample+0x"), Not(HasSubstr("look_up"))));
  EXPECT_THAT(outcome.err, HasSubstr("wrong or damaged debug file"));
}

TEST_F(DebuginfodServers, AreNotLookedForUnlessTheyAreNamed) {
  const std::string loads =
      " LD_DEBUG=files pt2calls 2>&1 >/dev/null | grep -c -e libdebuginfod -e libcurl || true";
  EXPECT_EQ(scratch.run("env -u DEBUGINFOD_URLS" + loads), "0\n");
  EXPECT_NE(scratch.run("DEBUGINFOD_URLS=file://$PWD/served" + loads), "0\n");
}

}  // namespace
}  // namespace pt2calls::test
