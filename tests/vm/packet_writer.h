#pragma once

#include <optional>

#include "tests/vm/guest_memory.h"
#include "tests/vm/registers.h"

namespace pt2calls::vm {

// Writes one CPU's packets into the guest's AUX pages. It follows Intel's manual, and shares no
// code with the simulator or the decoder.
class PacketWriter {
 public:
  enum class IpPacket : uint8_t { kTip = 0x0d, kEnable = 0x11, kDisable = 0x01, kFup = 0x1d };

  void attach(GuestMemory memory, TraceRegisters& registers);

  // Moves the clock on, and writes the MTC packets that have become due.
  void advance_to(uint64_t tsc);
  // The TSC, TMA and CBR packets with which tracing starts.
  void write_time(uint64_t tsc);
  // `ip` is absent while no traced code runs.
  void write_sync_point(uint64_t tsc, std::optional<uint64_t> ip);
  [[nodiscard]] bool is_sync_point_due() const;

  void write_tnt_bit(bool is_taken);
  void flush_tnt();
  void write_ip(IpPacket type, std::optional<uint64_t> ip);
  void write_64_bit_mode() { put(0x0199, 2); }

  [[nodiscard]] bool compresses_returns() const { return !has(Option::kNoReturnCompression); }

 private:
  // Bits of perf_event_attr.config.
  enum class Option : uint8_t { kCyc = 1, kMtc = 9, kTsc = 10, kNoReturnCompression = 11 };

  [[nodiscard]] bool has(Option option) const {
    return (registers_->config >> static_cast<int>(option) & 1) != 0;
  }
  [[nodiscard]] uint64_t mtc_period_in_tsc() const;
  void put(uint64_t little_endian, int size);
  void write_cyc();

  GuestMemory memory_;
  TraceRegisters* registers_ = nullptr;
  uint64_t tnt_bits_ = 1;  // After a leading 1.
  uint64_t last_ip_ = 0;
  uint64_t head_at_sync_point_ = 0;
  // Readings of the TSC.
  uint64_t now_ = 0;
  uint64_t last_cyc_at_ = 0;
  uint64_t next_mtc_at_ = 0;
};

}  // namespace pt2calls::vm
