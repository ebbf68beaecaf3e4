#include <string>
#include <vector>

#include "inputs/jit_code.h"
#include "inputs/jit_files.h"
#include "symbolizer/symbolizer.h"
#include "tests/fuzz/fuzzer.h"
namespace pt2calls {

void fuzz(Bytes input) {
  read_perf_map(as_text(input));
  const std::string path = as_file(input);
  Recording recording{.file = MappedFile::open_input(path),
                      .config = {.clock = TscConversion{.mult = 1}},
                      .modules = {{path, "jit-1.dump"}},
                      .sideband_has_time = true};
  TaskEvents events{{.pid = 1, .tid = 1, .what = TaskEvent::Named{}},
                    {.pid = 1, .tid = 1, .what = TaskEvent::Mapped{}}};
  SearchPlan plan;
  add_jit_code(recording, events, plan);
  const Timeline timeline(events);
  Symbolizer symbolizer(recording.modules, plan);
  for (const JitDump::Load& load : read_jit_dump(input).loads) {
    const Mapping* mapping =
        timeline.epochs_of(timeline.thread_with(1)).back().space.find(load.address);
    if (mapping == nullptr) continue;
    Image& image = symbolizer.image(mapping->module);
    image.site_at(image.link_address(mapping->offset).value_or(LinkAddress{}));
  }
}

}  // namespace pt2calls
