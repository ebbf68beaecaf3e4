#include "simulator/trace_unit.h"

#include <array>
#include <utility>

#include "simulator/simulated_clock.h"

namespace pt2calls {
namespace {

constexpr size_t kReturnStackSize = 64;
constexpr Address kKernelCode{0xffff'ffff'8100'0000};

uint64_t cycles_at(Tsc time) {
  return time.value * simulated::kCoreRatio / simulated::kNonTurboRatio;
}

}  // namespace

void TraceUnit::note_packet(size_t size_before) {
  if (is_losing_) {
    packets_.bytes.resize(size_before);
    return;
  }
  if (dice_.one_in(encoding_.pad_every)) packets_.bytes.append(1 + dice_.below(7), '\0');
  bytes_since_psb_ += packets_.bytes.size() - size_before;
}

void TraceUnit::add(const pt_packet& packet) {
  const size_t size = packets_.bytes.size();
  packets_.add(packet);
  note_packet(size);
}

void TraceUnit::add_ip(pt_packet_type type, std::optional<Address> ip) {
  add_cyc(now_);
  add_untimed_ip(type, ip);
}

void TraceUnit::add_untimed_ip(pt_packet_type type, std::optional<Address> ip) {
  constexpr std::array kForms{pt_ipc_update_16, pt_ipc_update_32, pt_ipc_sext_48, pt_ipc_update_48,
                              pt_ipc_full};
  const size_t size = packets_.bytes.size();
  packets_.add_ip(type, ip, kForms[encoding_.long_ips != 0 ? dice_.below(kForms.size()) : 0]);
  note_packet(size);
}

void TraceUnit::add_cyc(Tsc time) {
  if (encoding_.cyc == 0 || cycles_at(time) <= cycles_told_) return;
  add({.type = ppt_cyc, .payload = {.cyc = {cycles_at(time) - cycles_told_}}});
  cycles_told_ = cycles_at(time);
}

void TraceUnit::add_time_stamp(Tsc time) {
  using simulated::kTicksPerCrystalTick;
  if (encoding_.tsc != 0) add({.type = ppt_tsc, .payload = {.tsc = {time.value}}});
  if (encoding_.mtc != 0) {
    add({.type = ppt_tma,
         .payload = {.tma = {static_cast<uint16_t>(time.value / kTicksPerCrystalTick),
                             static_cast<uint16_t>(time.value % kTicksPerCrystalTick)}}});
    const uint64_t period = kTicksPerCrystalTick << encoding_.mtc_period;
    next_mtc_ = Tsc{(time.value / period + 1) * period};
  }
  add({.type = ppt_cbr, .payload = {.cbr = {simulated::kCoreRatio}}});
  cycles_told_ = cycles_at(time);
}

void TraceUnit::add_psb(std::optional<Address> ip, Tsc time) {
  flush_bits();
  add({.type = ppt_psb});
  add_time_stamp(time);
  if (ip) {
    if (!is_losing_) packets_.add_exec_mode(width_);
    add_untimed_ip(ppt_fup, ip);
  }
  add({.type = ppt_psbend});
  bytes_since_psb_ = 0;
  return_addresses_.clear();
}

std::optional<Address> TraceUnit::traced_ip() const {
  if (!user_ip_ && encoding_.kernel != 0) return kKernelCode;
  return is_filtered_out_ ? std::nullopt : user_ip_;
}

void TraceUnit::catch_up_with_clock() {
  const uint64_t period = simulated::kTicksPerCrystalTick << encoding_.mtc_period;
  while (next_mtc_ <= now_) {
    const Tsc time = std::exchange(next_mtc_, next_mtc_ + period);
    if (encoding_.late_tnt == 0) flush_bits();
    add_cyc(time);
    add({.type = ppt_mtc, .payload = {.mtc = {static_cast<uint8_t>(time.value / period)}}});
    // A CPU that waits a long time with PT on writes only MTC packets, but still needs PSBs.
    if (bytes_since_psb_ >= 2 * encoding_.psb_bytes) add_psb(traced_ip(), time);
  }
}

void TraceUnit::turn_on() {
  if (bytes_since_psb_ >= encoding_.psb_bytes) {
    add_psb(std::nullopt, now_);
  } else {
    add_time_stamp(now_);
  }
  if (encoding_.kernel == 0) return;
  if (!is_losing_) packets_.add_exec_mode(CodeWidth::k64Bit);
  add_ip(ppt_tip_pge, kKernelCode);
}

void TraceUnit::turn_off() {
  catch_up_with_clock();
  if (encoding_.kernel != 0) {
    add_ip(ppt_fup, kKernelCode);
    add_ip(ppt_tip_pgd, std::nullopt);
  }
  next_mtc_ = Tsc::max();
}

void TraceUnit::enter_user_code(Address ip, CodeWidth width) {
  catch_up_with_clock();
  width_ = width;
  if (bytes_since_psb_ >= encoding_.psb_bytes) {
    add_psb(encoding_.bdm70 != 0 ? std::optional(ip) : traced_ip(), now_);
  }
  user_ip_ = ip;
  is_filtered_out_ = !filter_.holds(ip);
  if (!is_filtered_out_) start_tracing_user_code();
}

void TraceUnit::start_tracing_user_code() {
  if (announced_width_ != width_ && !is_losing_) {
    packets_.add_exec_mode(width_);
    announced_width_ = width_;
  }
  add_ip(encoding_.kernel != 0 ? ppt_tip : ppt_tip_pge, user_ip_);
}

// The filter is looked at only when a branch is taken. True if the step makes no other packets.
bool TraceUnit::crosses_filter(const Step& step) {
  if (step.flow == Flow::kFar) return false;
  if (step.next == step.end || filter_.holds(step.next) != is_filtered_out_)
    return is_filtered_out_;
  is_filtered_out_ = !is_filtered_out_;
  if (is_filtered_out_) {
    flush_bits();
    add_ip(ppt_tip_pgd, encoding_.skl014 != 0 && !needs_trace(step.flow) ? std::nullopt : user_ip_);
    return_addresses_.clear();
  } else {
    start_tracing_user_code();
  }
  return true;
}

void TraceUnit::before_step() {
  if (bytes_since_psb_ < encoding_.psb_bytes) return;
  catch_up_with_clock();
  add_psb(traced_ip(), now_);
}

void TraceUnit::after_step(const Step& step) {
  if (next_mtc_ <= now_) catch_up_with_clock();
  user_ip_ = step.next;
  if (encoding_.filter_size != 0 && crosses_filter(step)) return;
  switch (step.flow) {
    case Flow::kConditional:
      add_bit(step.next != step.end);
      break;
    case Flow::kCall:
    case Flow::kIndirectCall:
      return_addresses_.push_back(step.end);
      if (return_addresses_.size() > kReturnStackSize) return_addresses_.pop_front();
      if (step.flow == Flow::kIndirectCall) add_target(step.next, true);
      break;
    case Flow::kIndirectJump:
      add_target(step.next, true);
      break;
    case Flow::kReturn:
      on_return(step.next);
      break;
    case Flow::kFar:
      flush_bits();
      leave_user_code();
      break;
    default:
      break;
  }
}

void TraceUnit::on_return(Address target) {
  const bool is_expected = !return_addresses_.empty() && return_addresses_.back() == target;
  if (!return_addresses_.empty()) return_addresses_.pop_back();
  if (is_expected && encoding_.noretcomp == 0) {
    add_bit(true);
    return;
  }
  // perf pops at an uncompressed return and libipt does not. Forgetting every call suits both.
  if (encoding_.popping_returns == 0) return_addresses_.clear();
  add_target(target, false);
}

void TraceUnit::interrupt() {
  catch_up_with_clock();
  flush_bits();
  if (!is_filtered_out_) add_ip(ppt_fup, user_ip_);
  leave_user_code();
}

void TraceUnit::leave_user_code() {
  if (encoding_.kernel != 0) {
    add_ip(ppt_tip, kKernelCode);
    for (uint64_t bits = dice_.below(20); bits > 0; --bits) add_bit(dice_.one_in(2));
    add_target(kKernelCode + dice_.below(1 << 20), false);
  } else if (!is_filtered_out_) {
    add_ip(ppt_tip_pgd, std::nullopt);
  }
  user_ip_.reset();
  if (encoding_.lasting_returns == 0) return_addresses_.clear();
}

void TraceUnit::add_bit(bool taken) {
  if (bit_count_ == 0) first_bit_time_ = now_;
  bits_ = bits_ << 1 | (taken ? 1 : 0);
  if (++bit_count_ == (encoding_.long_tnt != 0 ? 47 : 6)) flush_bits();
}

void TraceUnit::add_target(Address target, bool may_defer) {
  if (may_defer && encoding_.deferred_tips != 0 && bit_count_ > 0) {
    deferred_targets_.push_back(target);
    return;
  }
  flush_bits();
  add_ip(ppt_tip, target);
}

void TraceUnit::flush_bits() {
  if (bit_count_ == 0) return;
  add_cyc(first_bit_time_);
  const size_t size = packets_.bytes.size();
  packets_.add_tnt(std::exchange(bits_, 0), std::exchange(bit_count_, 0));
  note_packet(size);
  // perf does not accept a CYC between a TNT and its deferred TIPs.
  for (const Address target : deferred_targets_) add_untimed_ip(ppt_tip, target);
  deferred_targets_.clear();
}

void TraceUnit::begin_loss() {
  // The TNT bits may be written while some of their deferred TIPs are lost.
  deferred_targets_.resize(dice_.below(deferred_targets_.size() + 1));
  flush_bits();
  is_losing_ = true;
}

void TraceUnit::end_loss(bool by_overflow) {
  catch_up_with_clock();
  flush_bits();
  is_losing_ = false;
  return_addresses_.clear();
  announced_width_.reset();
  if (!by_overflow) {
    add_psb(traced_ip(), now_);
    return;
  }
  add({.type = ppt_ovf});
  add_time_stamp(now_);
  if (traced_ip()) add_ip(ppt_fup, traced_ip());
}

}  // namespace pt2calls
