#include "simulator/packet_encoder.h"

#include "base/bytes.h"
#include "base/error.h"

namespace pt2calls {

PacketEncoder::PacketEncoder() {
  const pt_config config = config_for(scratch_);
  encoder_.reset(pt_alloc_encoder(&config));
  if (!encoder_) throw std::bad_alloc();
}

void PacketEncoder::add(const pt_packet& packet) {
  pt_enc_sync_set(encoder_.get(), 0);
  const int size = pt_enc_next(encoder_.get(), &packet);
  if (size < 0) throw Error("libipt cannot encode a packet: {}", pt_errstr(pt_errcode(size)));
  bytes += as_text(Bytes(scratch_).first(size));
  if (packet.type == ppt_psb || packet.type == ppt_ovf) last_ip_.reset();
}

void PacketEncoder::add_tnt(uint64_t bits, uint8_t count) {
  add({.type = count <= 6 ? ppt_tnt_8 : ppt_tnt_64, .payload = {.tnt = {count, bits}}});
}

void PacketEncoder::add_ip(pt_packet_type type, std::optional<Address> ip,
                           pt_ip_compression shortest) {
  pt_packet_ip payload{pt_ipc_suppressed, 0};
  if (ip) {
    const uint64_t changed = last_ip_ ? ip->value ^ last_ip_->value : ~uint64_t{0};
    payload = {pt_ipc_sext_48, ip->value};
    if (changed >> 32 == 0) payload.ipc = pt_ipc_update_32;
    if (changed >> 16 == 0) payload.ipc = pt_ipc_update_16;
    payload.ipc = std::max(payload.ipc, shortest);
    last_ip_ = ip;
  }
  add({.type = type, .payload = {.ip = payload}});
}

void PacketEncoder::add_exec_mode(CodeWidth width) {
  const pt_packet_mode_exec mode =
      pt_set_exec_mode(width == CodeWidth::k64Bit ? ptem_64bit : ptem_32bit);
  add({.type = ppt_mode, .payload = {.mode = {pt_mol_exec, {.exec = mode}}}});
}

}  // namespace pt2calls
