#include "tests/fuzz/fuzzer.h"
#include "xray/log_records.h"
namespace pt2calls {

void fuzz(Bytes input) {
  const xray::Log log = xray::read_logs({as_file(input)});
  Symbolizer symbolizer({}, {});
  const xray::ObjectTable none;
  xray::IdNamer namer(log, [&](int32_t) -> const auto& { return none; }, symbolizer);
  Checker checker;
  xray::LogRecords(log, namer, symbolizer).read(checker);
}

}  // namespace pt2calls
