#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "model/code.h"
#include "symbolizer/image.h"

namespace pt2calls {

// The tables of functions and sites, as one run can leave them to the next.
struct CodeState {
  std::vector<Function> functions;
  std::vector<Site> sites;
  std::vector<ImageState> images;  // Those that were opened.
};

// The images of all modules of a recording, each found on first use. Safe to share between threads.
class Symbolizer final : public CodeFacts, public CodeNotes {
 public:
  // The modules keep their indexes as ids.
  Symbolizer(const std::vector<Module>& modules, SearchPlan plan);

  [[nodiscard]] const SearchPlan& plan() const { return plan_; }
  [[nodiscard]] CodeTables& tables() { return tables_; }
  Image& image(ModuleId module);
  // Null if nothing has needed the module yet.
  [[nodiscard]] const Image* image_if_opened(ModuleId module) const {
    return slots_[index_of(module)].image.get();
  }
  // Throws Error if a file that it has read was overwritten meanwhile.
  void refuse_overwritten_files() const;
  // Nothing if the tables have inlined calls, which point into the DWARF data. No other thread may
  // be using the symbolizer.
  std::optional<CodeState> state();
  // Gives each function and site the id that it had. It returns false, and changes nothing, if the
  // tables are in use already or if any file is no longer what it was.
  bool restore(CodeState state);
  Image& image_of(SiteId site);
  // Stands for the addresses that no mapping covers.
  Image& unmapped() { return image(unmapped_); }
  // A trigger shows as a probe at this made-up place.
  SiteId trigger_site();
  // Whether this is a PLT stub for a function of a libc whose file we have. Only reserved names
  // count, since another library may replace one such as malloc.
  bool leads_to_libc(FunctionId stub);

  bool is_landing_pad(SiteId site) override;
  std::optional<SiteId> landing_pad_for(SiteId site) override;
  std::optional<SiteId> call_before(SiteId site) override;
  bool starts_new_stack(SiteId site) override;
  bool is_rseq_abort(SiteId site) override;
  FunctionId stand_in_for(FunctionId stub) override;
  std::optional<FunctionId> untraced_callee_before(SiteId site) override;
  Departure departure_of(FunctionId function) override;
  Unwinding unwinding_around(FunctionId function) override;
  bool may_switch_stacks(FunctionId id) override;
  std::optional<uint32_t> frames_between(FunctionId caller, FunctionId callee, Ways ways) override;

  const std::string& probe_at(SiteId site) override;
  std::optional<SourceLine> source_of(FunctionId id) override;
  std::optional<SourceLine> source_at(SiteId site) override;
  InlinedCallId inlined_call_at(SiteId site) override;
  std::vector<FunctionId> functions_inlined_in(FunctionId id) override;
  std::vector<SourceFrame> frames_at(FunctionId function, LinkAddress address) override;

 private:
  struct Slot {
    std::once_flag once;
    std::unique_ptr<Image> image;
  };

  [[nodiscard]] ModuleId owner_of(ModuleId module) const;
  Image& image(ModuleId module, const std::function<FoundFile()>& find);

  SearchPlan plan_;
  CodeTables tables_;
  std::deque<Slot> slots_;
  ModuleId unmapped_{};
  std::once_flag has_unwinding_;
  Unwinding unwinding_outside_libc_;
};

}  // namespace pt2calls
