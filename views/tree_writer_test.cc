#include "views/tree_writer.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "base/error.h"

namespace pt2calls {
namespace {

// Every thousandth line has the long caption, so that a batch has more text than it may hold.
const std::vector<CaptionText> writer_captions{
    {"f", Margin::kLengthAndIndent}, {std::string(150'000, 'g'), Margin::kLengthAndIndent}};
constexpr uint64_t kWriterLines = 140'000;

void write_numbered_lines(unsigned jobs, OutputFile& out) {
  const TreePrinter printer(writer_captions, false, false);
  TreeWriter writer(printer, jobs, out);
  for (uint64_t i = 0; i < kWriterLines; ++i) {
    const FoldedLine line{{.length = i, .caption = CaptionId::make(i % 1000 == 0 ? 1 : 0, 0)}};
    writer.add({&line, 1});
  }
  writer.finish();
  out.flush();
}

TEST(TreeWriter, KeepsTheOrderWithAnyNumberOfJobs) {
  std::string due;
  for (uint64_t i = 0; i < kWriterLines; ++i)
    due += fmt::format("{:12}  {}\n", i, writer_captions[i % 1000 == 0 ? 1 : 0].text);
  for (const unsigned jobs : {1, 2, 8}) {
    const Descriptor file = Descriptor::temporary();
    OutputFile out("/dev/null");
    out.divert({dup(file.fd()), file.name()});
    write_numbered_lines(jobs, out);
    std::string written(out.size(), ' ');
    file.read_at(0, std::as_writable_bytes(std::span(written)));
    EXPECT_TRUE(written == due) << jobs;
  }
}

TEST(TreeWriter, PassesOnAFailureToWrite) {
  for (const unsigned jobs : {1, 2, 8}) {
    OutputFile out("/dev/full");
    EXPECT_THROW(write_numbered_lines(jobs, out), Error) << jobs;
  }
}

}  // namespace
}  // namespace pt2calls
