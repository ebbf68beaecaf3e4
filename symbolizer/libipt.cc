#include "symbolizer/libipt.h"

#include <new>

namespace pt2calls {

pt_config config_for(std::span<uint8_t> trace) {
  pt_config config;
  pt_config_init(&config);
  config.begin = trace.data();
  config.end = trace.data() + trace.size();
  return config;
}

InsnDecoderHandle make_insn_decoder(const pt_config& config, read_memory_callback_t* read,
                                    void* context) {
  InsnDecoderHandle decoder(pt_insn_alloc_decoder(&config));
  if (!decoder) throw std::bad_alloc();
  pt_image_set_callback(pt_insn_get_image(decoder.get()), read, context);
  return decoder;
}

std::vector<uint8_t> trace_starting_at(uint64_t address, CodeWidth width) {
  std::vector<uint8_t> trace;
  for (int i = 0; i < 8; ++i) trace.insert(trace.end(), {0x02, 0x82});
  trace.insert(trace.end(), {0x99, width == CodeWidth::k64Bit ? uint8_t{1} : uint8_t{2}, 0xdd});
  for (int shift = 0; shift < 64; shift += 8) {
    trace.push_back(static_cast<uint8_t>(address >> shift));
  }
  trace.insert(trace.end(), {0x02, 0x23});
  return trace;
}

}  // namespace pt2calls
