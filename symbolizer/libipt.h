#pragma once

#include <intel-pt.h>

#include <memory>
#include <span>
#include <vector>

namespace pt2calls {

enum class CodeWidth : uint8_t { k64Bit, k32Bit };

struct FreeLibipt {
  void operator()(pt_insn_decoder* decoder) const { pt_insn_free_decoder(decoder); }
  void operator()(pt_encoder* encoder) const { pt_free_encoder(encoder); }
};
using InsnDecoderHandle = std::unique_ptr<pt_insn_decoder, FreeLibipt>;
using EncoderHandle = std::unique_ptr<pt_encoder, FreeLibipt>;

pt_config config_for(std::span<uint8_t> trace);

// A decoder that fetches code by calling `read` with `context`.
InsnDecoderHandle make_insn_decoder(const pt_config& config, read_memory_callback_t* read,
                                    void* context);

// PSB, MODE.Exec, FUP, PSBEND: the shortest trace that makes libipt start decoding at an address.
std::vector<uint8_t> trace_starting_at(uint64_t address, CodeWidth width);

}  // namespace pt2calls
