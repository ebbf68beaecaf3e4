#include "tests/vm/trace_unit.h"

#include <x86intrin.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

namespace pt2calls::vm {
namespace {

using enum PacketWriter::IpPacket;

// The guest's TSC minus the host's. Each doorbell gives a lower bound, and the quickest the best.
std::atomic<int64_t> tsc_offset = std::numeric_limits<int64_t>::min();

uint64_t guest_tsc() { return __rdtsc() + tsc_offset; }

bool is_in_kernel(uint64_t ip) { return ip >> 63 != 0; }

}  // namespace

bool TraceUnit::is_traced(uint64_t ip) const {
  if (registers_->has_filter != 0 &&
      (ip < registers_->filter_start || ip >= registers_->filter_end))
    return false;
  return (is_in_kernel(ip) ? registers_->traces_kernel : registers_->traces_user) != 0;
}

void TraceUnit::on_doorbell(GuestMemory memory, TraceRegisters& registers) {
  registers_ = &registers;
  packets_.attach(memory, registers);
  tsc_offset = std::max<int64_t>(tsc_offset, registers.tsc - __rdtsc());
  const bool was_on = std::exchange(is_on_, registers.is_on != 0);
  if (is_on_) {
    block_ = nullptr;
    interrupt_.reset();
    return_addresses_.clear();
    registers.wants_psb != 0 ? write_sync_point(std::nullopt) : packets_.write_time(guest_tsc());
  } else if (was_on) {
    packets_.advance_to(guest_tsc());
    if (is_enabled_) {
      packets_.write_ip(kFup, block_->last);
      disable(std::nullopt);
    }
    packets_.flush_tnt();
  }
}

void TraceUnit::on_block(Block& block) {
  if (!is_on_) return;
  if (!block.is_interrupt_handler)
    block.is_interrupt_handler =
        std::ranges::count(registers_->interrupt_handlers, block.start) > 0;
  const Block* const finished = has_finished_block_ ? block_ : nullptr;
  if (!interrupt_ && *block.is_interrupt_handler) interrupt_ = {block.start, finished};
  if (!interrupt_) {
    if (finished != nullptr) branch(*finished, block.start);
    if (!is_enabled_ && is_traced(block.start)) enable(block.start);
    if (packets_.is_sync_point_due() && (!is_enabled_ || has_finished_block_))
      write_sync_point(is_enabled_ ? std::optional(block.start) : std::nullopt);
  }
  block_ = &block;
  has_finished_block_ = false;
}

void TraceUnit::on_interrupt_frame(uint64_t resume_at) {
  const auto [handler, finished] = std::exchange(interrupt_, std::nullopt).value_or(Interrupt{});
  // `int n` reports its own address. An instruction that faults runs again, and has not branched
  // yet.
  if (finished != nullptr && finished->branch == BranchKind::kSoftwareInterrupt)
    resume_at = finished->last;
  if (finished != nullptr && resume_at != finished->last) branch(*finished, resume_at);
  if (is_enabled_) {
    packets_.write_ip(kFup, resume_at);
    branch_far(handler);
  } else if (is_traced(handler)) {
    enable(handler);
  }
}

void TraceUnit::write_sync_point(std::optional<uint64_t> ip) {
  return_addresses_.clear();
  packets_.write_sync_point(guest_tsc(), ip);
}

void TraceUnit::enable(uint64_t ip) {
  packets_.advance_to(guest_tsc());
  packets_.write_64_bit_mode();
  packets_.write_ip(kEnable, ip);
  is_enabled_ = true;
}

void TraceUnit::disable(std::optional<uint64_t> target) {
  packets_.write_ip(kDisable, target);
  is_enabled_ = false;
  return_addresses_.clear();
}

void TraceUnit::branch_far(uint64_t target) {
  is_traced(target) ? packets_.write_ip(kTip, target) : disable(std::nullopt);
}

void TraceUnit::remember_call(uint64_t return_address) {
  constexpr size_t kDepthOfReturnStack = 64;
  if (return_addresses_.size() == kDepthOfReturnStack) return_addresses_.pop_front();
  return_addresses_.push_back(return_address);
}

bool TraceUnit::is_expected_return(uint64_t target) {
  if (return_addresses_.empty()) return false;
  const uint64_t expected = return_addresses_.back();
  return_addresses_.pop_back();
  return target == expected;
}

void TraceUnit::branch(const Block& from, uint64_t target) {
  using enum BranchKind;
  if (!is_enabled_) {
    if (is_traced(target)) enable(target);
    return;
  }
  if ((from.branch == kNone || from.branch == kJump) && is_traced(target)) return;
  packets_.advance_to(guest_tsc());
  if (from.branch == kFar) return branch_far(target);
  if (!is_traced(target)) return disable(target);
  if (from.branch == kConditional) return packets_.write_tnt_bit(target != from.end);
  if (from.branch == kIndirectCall || (from.branch == kCall && target != from.end))
    remember_call(from.end);
  if (from.branch == kCall) return;
  if (from.branch == kReturn && is_expected_return(target) && packets_.compresses_returns())
    return packets_.write_tnt_bit(true);
  packets_.write_ip(kTip, target);
}

}  // namespace pt2calls::vm
