#include "recorder/breakpoints.h"

#include <asm/perf_regs.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "base/byte_reader.h"
#include "base/error.h"
#include "recorder/host.h"

namespace pt2calls {
namespace {

// A sample, as the attr in Breakpoints::add() lays it out.
struct Sample {
  perf_event_header header;
  uint64_t ip;
  int32_t pid;
  int32_t tid;
  uint64_t time;
  uint64_t register_abi;
  uint64_t stack_pointer;
  uint64_t stack_size;
  uint64_t top_of_stack;
};

}  // namespace

Breakpoints::Breakpoints(int32_t pid, std::vector<int> cpus, uint64_t ring_bytes)
    : pid_(pid), cpus_(std::move(cpus)), ring_bytes_(ring_bytes), rings_(cpus_.size()) {
  // An event that new threads inherit has to be opened for each thread on each CPU.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

Breakpoints::~Breakpoints() {
  for (const Ring& ring : rings_) {
    if (ring.header != nullptr) munmap(ring.header, kPageBytes + ring_bytes_);
  }
}

void Breakpoints::add(Address address) {
  perf_event_attr attr{.type = PERF_TYPE_BREAKPOINT};
  attr.bp_type = HW_BREAKPOINT_X;
  attr.bp_addr = address.value;
  attr.bp_len = sizeof(Address);
  attr.sample_period = attr.wakeup_events = 1;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER |
                     PERF_SAMPLE_STACK_USER;
  attr.sample_regs_user = 1 << PERF_REG_X86_SP;
  attr.sample_stack_user = sizeof(Address);
  attr.inherit = attr.exclude_kernel = attr.exclude_hv = 1;
  for (const int32_t tid : threads_of(pid_)) {
    for (size_t index = 0; index < cpus_.size(); ++index) {
      Descriptor event = open_event(attr, tid, cpus_[index]);
      if (event.is_open()) {
        write_to_ring(events_.emplace_back(std::move(event)), rings_[index]);
      } else if (errno == ENOSPC) {
        throw Error(
            "thread {} has no free hardware breakpoint. A debugger or another trigger may hold "
            "them; end that first.",
            tid);
      } else if (errno != ESRCH) {
        throw Error(
            "cannot set a hardware breakpoint in thread {}: {}{}", tid, errno_text(),
            errno == EMFILE ? ". Each thread needs one for each CPU; raise 'ulimit -Hn'." : "");
      }
    }
  }
}

void Breakpoints::write_to_ring(const Descriptor& event, Ring& ring) const {
  if (ring.header != nullptr) {
    if (ioctl(event.fd(), PERF_EVENT_IOC_SET_OUTPUT, ring.descriptor) != 0)
      throw Error("cannot share a buffer between breakpoints: {}", errno_text());
    return;
  }
  void* const memory =
      mmap(nullptr, kPageBytes + ring_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, event.fd(), 0);
  if (memory == MAP_FAILED)
    throw Error("cannot lock memory for the trigger: {}. Run it as root, or raise 'ulimit -l'.",
                errno_text());
  ring = {event.fd(), static_cast<perf_event_mmap_page*>(memory)};
}

std::vector<int> Breakpoints::descriptors() const {
  std::vector<int> descriptors(rings_.size());
  std::ranges::transform(rings_, descriptors.begin(), &Ring::descriptor);
  return descriptors;
}

void Breakpoints::read_ring(const Ring& ring, std::vector<Hit>& hits) {
  const char* const data = reinterpret_cast<const char*>(ring.header) + kPageBytes;
  const uint64_t head = std::atomic_ref(ring.header->data_head).load(std::memory_order_acquire);
  std::string records;
  for (uint64_t at = ring.header->data_tail; at < head; at += sizeof at)
    records.append(data + (at % ring_bytes_), sizeof at);
  std::atomic_ref(ring.header->data_tail).store(head, std::memory_order_release);

  for (ByteReader reader(as_bytes(records)); reader.remaining() > 0;) {
    const auto header = read_at<perf_event_header>(as_bytes(records), reader.position());
    const Bytes record = reader.bytes(header.size);
    if (header.type == PERF_RECORD_LOST)
      lost_hits_ += read_at<uint64_t>(record, sizeof header + sizeof(uint64_t));
    if (header.type != PERF_RECORD_SAMPLE || record.size() < sizeof(Sample)) continue;
    // A child process inherits the breakpoints, but may run another program by now.
    if (const auto sample = read_at<Sample>(record, 0); sample.pid == pid_)
      hits.push_back(
          {{sample.time}, sample.tid, {sample.ip}, {sample.stack_pointer}, {sample.top_of_stack}});
  }
}

std::vector<Hit> Breakpoints::take_hits() {
  std::vector<Hit> hits;
  for (const Ring& ring : rings_) {
    if (ring.header != nullptr) read_ring(ring, hits);
  }
  std::ranges::stable_sort(hits, {}, &Hit::time);
  return hits;
}

}  // namespace pt2calls
