#pragma once

#include <array>
#include <optional>
#include <string>

#include "model/units.h"
#include "symbolizer/libipt.h"

namespace pt2calls {

// Appends packets to a string, with libipt's encoder.
class PacketEncoder {
 public:
  PacketEncoder();
  PacketEncoder(const PacketEncoder&) = delete;
  PacketEncoder& operator=(const PacketEncoder&) = delete;

  void add(const pt_packet& packet);
  void add(pt_packet_type type) { add({.type = type}); }
  void add_tnt(uint64_t bits, uint8_t count);
  // In the shortest form that the last address allows, but no shorter than `shortest`.
  void add_ip(pt_packet_type type, std::optional<Address> ip,
              pt_ip_compression shortest = pt_ipc_update_16);
  void add_exec_mode(CodeWidth width);

  std::string bytes;

 private:
  std::array<uint8_t, 16> scratch_{};
  EncoderHandle encoder_;
  std::optional<Address> last_ip_;  // Absent where decoders disagree on it.
};

}  // namespace pt2calls
