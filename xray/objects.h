#pragma once

#include <map>
#include <optional>

#include "model/record.h"
#include "symbolizer/symbolizer.h"

namespace pt2calls::xray {

// Which module has which of XRay's object numbers, in one program. The executable is 0.
using ObjectTable = std::map<uint32_t, ModuleId>;

inline constexpr unsigned kObjectShift = 24;

// Returns the function that a log's id refers to. With `has_short_numbers`, the id has only the low
// 4 bits of the object number.
std::optional<FunctionId> function_with_id(uint32_t id, const ObjectTable& objects,
                                           bool has_short_numbers, Symbolizer& symbolizer);

// Follows a trace to learn each process's object numbers. XRay assigns them in the order in which
// the libraries' constructors register, and assigns a new one at each dlopen.
class ObjectWatcher final : public RecordSink {
 public:
  // `stated` is the user's table, which applies to every process and overrides the trace.
  ObjectWatcher(const TraceContext& context, Symbolizer& symbolizer, ObjectTable stated)
      : context_(context), symbolizer_(symbolizer), stated_(std::move(stated)) {}

  void add(const Record& record);
  void consume(std::span<const Record> records) override {
    for (const Record& record : records) add(record);
  }
  void finish() override {}

  // The number that the module has now, if it has one.
  std::optional<uint32_t> number_of(ModuleId module, ThreadId thread);
  // If the trace lacks the pid, the log is from another run, and this returns the largest table.
  [[nodiscard]] const ObjectTable& objects_of(int32_t pid) const;

 private:
  struct Process {
    ObjectTable objects;
    uint32_t registered = 0;
    bool awaits_program = false;  // It has just made an exec.
  };
  enum class Interest : uint8_t { kUnknown, kNone, kInProgram, kRegisters };

  Process& process_of(ThreadId thread);
  Interest interest_in(FunctionId id);
  void note_registration(const Record& enter);

  const TraceContext& context_;
  Symbolizer& symbolizer_;
  ObjectTable stated_;
  std::map<int32_t, Process> processes_;
  PerId<FunctionId, Interest> interests_;
  PerId<ThreadId, std::optional<ModuleId>> registering_;
};

}  // namespace pt2calls::xray
