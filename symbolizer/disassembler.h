#pragma once

#include <capstone/capstone.h>

#include <optional>
#include <span>
#include <string>

#include "symbolizer/sweep.h"

namespace pt2calls {

// Reads the operands of single instructions, with capstone.
class Disassembler {
 public:
  explicit Disassembler(CodeWidth width);
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler();

  // Null if capstone does not know the instruction. Valid until the next call.
  const cs_insn* read(const SweptInstruction& instruction);

  // The fixed address in the instruction's memory operand, if it has one. 32-bit code reaches its
  // data through ebx, which holds `got`.
  std::optional<LinkAddress> memory_address(const SweptInstruction& instruction, LinkAddress got);

  // In Intel's syntax, or as bytes if capstone does not know the instruction.
  std::string text_of(Bytes instruction, Address address);

 private:
  csh handle_ = 0;
  cs_insn* decoded_ = nullptr;
};

inline std::span<const cs_x86_op> operands_of(const cs_insn& decoded) {
  return {decoded.detail->x86.operands, decoded.detail->x86.op_count};
}

}  // namespace pt2calls
