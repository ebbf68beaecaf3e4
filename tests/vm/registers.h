// The registers of the made-up trace unit, which the guest's driver and the QEMU plugin share. Each
// CPU has one such block in guest memory. This header is read as C and as C++.
#pragma once

#include <linux/types.h>

// Storing this in `doorbell` makes the unit act on `is_on`. The plugin finds the store by its
// bytes.
#define TRACE_DOORBELL 0x50545054
#define INTERRUPT_VECTORS 256

struct TraceRegisters {
  __u32 doorbell;
  __u32 is_on;
  __u32 wants_psb;  // A new event starts with a sync point.
  __u32 is_full;    // The unit sets this when `head` reaches `limit`.
  __u32 traces_user;
  __u32 traces_kernel;
  __u64 config;  // As in perf_event_attr.

  __u32 has_filter;  // Then only the code from `filter_start` to `filter_end` is traced.
  __u64 filter_start;
  __u64 filter_end;

  __u64 page_list;  // The physical address of a list of the buffer's physical pages.
  __u64 size;
  __u64 head;  // Like `limit`, it counts all bytes ever written.
  __u64 limit;

  __u64 tsc;  // The guest's, just before the doorbell.
  __u64 interrupt_handlers[INTERRUPT_VECTORS];
};
