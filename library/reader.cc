
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "library/function_numbers.h"
#include "library/reader_access.h"
#include "pipeline/warnings.h"
#include "pt2calls/pt2calls.h"

namespace pt2calls {
namespace {

class EventMaker final : public RecordSink {
 public:
  EventMaker(const TraceContext& context, FunctionNumbers& functions,
             const std::function<void(const Event&)>& receive)
      : context_(context), functions_(functions), receive_(receive) {}

  void consume(std::span<const Record> records) override {
    for (const Record& record : records) receive_(event_of(record));
  }

  void finish() override {}

 private:
  Event event_of(const Record& record) {
    static_assert(index_of(Event::Kind::kProbe) == index_of(RecordKind::kProbe));
    const Moment& moment = record.moment;
    const Thread& thread = context_.thread(moment.thread);
    Event event{.kind = static_cast<Event::Kind>(record.kind),
                .pid = thread.pid,
                .tid = thread.tid,
                .cpu = moment.cpu,
                .insns = moment.insns,
                .via = record.via,
                .guess = record.guess,
                .cause = record.cause};
    if (context_.has_time) event.time_ns = moment.time.value;
    if (context_.has_off_cpu_time) event.off_cpu_ns = moment.off_cpu_ns;
    if (record.kind == RecordKind::kThread) event.name = comm_ = thread.comm_at(moment.time);
    if (record.kind == RecordKind::kProbe) event.name = context_.notes.probe_at(record.call_site);
    if (record.kind == RecordKind::kEnter || record.is_exit()) {
      event.function = functions_.number_of(record.function, context_);
      if (record.call_site != kNoSite)
        event.call_site = context_.code.sites[record.call_site].address.value;
    }
    return event;
  }

  const TraceContext& context_;
  FunctionNumbers& functions_;
  const std::function<void(const Event&)>& receive_;
  std::string comm_;
};

}  // namespace

struct [[gnu::visibility("hidden")]] Reader::State {
  State(const std::string& path, const Options& options) : trace(path, options) {}

  Trace trace;
  FunctionNumbers functions;
};

Reader::Reader(const std::string& path, const Options& options)
    : state_(std::make_unique<State>(path, options)) {}
Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

bool Reader::is_simulated() const { return state_->trace.context().simulated; }

Summary Reader::read(const std::function<void(const Event&)>& receive) {
  EventMaker events(state_->trace.context(), state_->functions, receive);
  return summarize(state_->trace, state_->trace.read(events));
}

const FunctionInfo& Reader::function(uint32_t id) const { return state_->functions.at(id); }

Trace& ReaderAccess::trace_of(const Reader& reader) { return reader.state_->trace; }

}  // namespace pt2calls
