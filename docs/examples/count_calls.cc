// Counts the calls into libc: count_calls [FILE]
#include <pt2calls/pt2calls.h>

#include <iostream>
#include <map>

int main(int argc, char** argv) try {
  const pt2calls::Options options{.selection = {.hides_plt = true, .modules = {"libc"}}};
  pt2calls::Reader reader(argc > 1 ? argv[1] : "perf.data", options);
  std::map<uint32_t, uint64_t> calls;
  const pt2calls::Summary summary = reader.read([&](const pt2calls::Event& event) {
    if (event.kind != pt2calls::Event::Kind::kEnter) return;
    if (pt2calls::counts_as_call(event.via)) ++calls[event.function];
  });
  for (const auto& [id, n] : calls) std::cout << n << ' ' << reader.function(id).name << '\n';
  for (const std::string& warning : summary.warnings) std::cerr << warning << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
