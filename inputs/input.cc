#include "inputs/input.h"

#include <filesystem>
#include <utility>
#include <vector>

#include "inputs/copied_text.h"
#include "inputs/jit_code.h"
#include "inputs/pack.h"
#include "inputs/same_path_files.h"

namespace pt2calls {

Input open_input(const std::string& path, const TraceOptions& options) {
  SearchPlan plan{options.search};
  if (Debuginfod::is_wanted())
    plan.debuginfod = std::make_shared<Debuginfod>(options.search.announce);
  std::string file = path;
  std::optional<RawSetup> raw;
  if (options.raw) {
    raw = parse_raw_options(*options.raw);
  } else if (std::optional<Pack> pack = read_pack(path)) {
    file = pack->recording;
    plan.packed = std::move(pack->files);
    raw = std::move(pack->raw);
  }
  plan.recording_folder = std::filesystem::absolute(file).parent_path();
  Recording recording = raw ? read_raw_trace(file, *raw, plan)
                            : read_recording(file, [&](Recording& read, TaskEvents& events) {
                                tell_same_path_files_apart(read, events, plan);
                                add_jit_code(read, events, plan);
                                see_through_copied_text(read, events, plan);
                              });
  plan.recorded_kernel_release = recording.provenance.kernel_release;
  return {std::move(recording), std::move(plan), std::move(raw)};
}

}  // namespace pt2calls
