#include "symbolizer/disassembler.h"

#include <fmt/ranges.h>

#include <mutex>

#include "base/error.h"

namespace pt2calls {
namespace {

// capstone 4 fills and sorts its global tables on first use, without a lock.
std::mutex capstone_mutex;

}  // namespace

Disassembler::Disassembler(CodeWidth width) {
  const std::scoped_lock lock(capstone_mutex);
  const cs_err failure =
      cs_open(CS_ARCH_X86, width == CodeWidth::k64Bit ? CS_MODE_64 : CS_MODE_32, &handle_);
  if (failure != CS_ERR_OK) throw Error("capstone cannot read x86: {}", cs_strerror(failure));
  cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  decoded_ = cs_malloc(handle_);
}

Disassembler::~Disassembler() {
  cs_free(decoded_, 1);
  cs_close(&handle_);
}

const cs_insn* Disassembler::read(const SweptInstruction& instruction) {
  const uint8_t* code = instruction.bytes.data();
  size_t size = instruction.bytes.size();
  uint64_t address = instruction.address.value;
  const std::scoped_lock lock(capstone_mutex);
  return cs_disasm_iter(handle_, &code, &size, &address, decoded_) ? decoded_ : nullptr;
}

std::optional<LinkAddress> Disassembler::memory_address(const SweptInstruction& instruction,
                                                        LinkAddress got) {
  const cs_insn* decoded = read(instruction);
  if (decoded == nullptr) return std::nullopt;
  for (const cs_x86_op& operand : operands_of(*decoded)) {
    if (operand.type != X86_OP_MEM || operand.mem.index != X86_REG_INVALID) continue;
    const auto displacement = static_cast<uint64_t>(operand.mem.disp);
    if (operand.mem.base == X86_REG_RIP) return instruction.end() + displacement;
    if (operand.mem.base == X86_REG_EBX) return got + displacement;
    if (operand.mem.base == X86_REG_INVALID) return LinkAddress{displacement};
  }
  return std::nullopt;
}

std::string Disassembler::text_of(Bytes instruction, Address address) {
  const uint8_t* code = instruction.data();
  size_t unread = instruction.size();
  const std::scoped_lock lock(capstone_mutex);
  if (!cs_disasm_iter(handle_, &code, &unread, &address.value, decoded_) || unread > 0) {
    return fmt::format(".byte {:#04x}", fmt::join(instruction, ", "));
  }
  const std::string_view operands = decoded_->op_str;
  return fmt::format("{}{}{}", decoded_->mnemonic, operands.empty() ? "" : " ", operands);
}

}  // namespace pt2calls
