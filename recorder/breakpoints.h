#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <vector>

#include "base/descriptor.h"
#include "model/units.h"

namespace pt2calls {

// A thread has reached a breakpoint.
struct Hit {
  PerfTime time;
  int32_t tid = 0;
  Address address;
  Address stack_pointer;
  Address top_of_stack;  // At a function's entry, its return address.
};

// Hardware breakpoints in all threads of a process, including threads created later. They change no
// code and never stop a thread, and the kernel removes them when we exit.
class Breakpoints {
 public:
  Breakpoints(int32_t pid, std::vector<int> cpus, uint64_t ring_bytes);
  Breakpoints(const Breakpoints&) = delete;
  Breakpoints& operator=(const Breakpoints&) = delete;
  ~Breakpoints();

  // Throws Error, with the cause.
  void add(Address address);
  // Each is readable when there are new hits.
  [[nodiscard]] std::vector<int> descriptors() const;
  // Returns the hits since the previous call, in time order.
  std::vector<Hit> take_hits();
  [[nodiscard]] uint64_t lost_hits() const { return lost_hits_; }

 private:
  struct Ring {
    int descriptor = -1;
    perf_event_mmap_page* header = nullptr;
  };

  void write_to_ring(const Descriptor& event, Ring& ring) const;
  void read_ring(const Ring& ring, std::vector<Hit>& hits);

  int32_t pid_;
  std::vector<int> cpus_;
  uint64_t ring_bytes_;
  std::vector<Ring> rings_;  // One for each of `cpus_`.
  std::vector<Descriptor> events_;
  uint64_t lost_hits_ = 0;
};

}  // namespace pt2calls
