#include "symbolizer/roles.h"

#include "base/byte_reader.h"

namespace pt2calls {
namespace {

bool is_thunk(const ElfFile& file, LinkAddress start) {
  constexpr size_t kCallSize = 5;
  if (as_text(file.bytes_from(start)).starts_with("\xf3\x0f\x1e\xfa"))
    start = start + 4;  // endbr64
  return as_text(file.bytes_from(start)).starts_with('\xe8') &&
         is_speculation_trap(file, start + kCallSize);
}

// The call of rt_sigreturn, as glibc and musl write it.
bool is_signal_return(Bytes code) {
  using namespace std::string_view_literals;
  return as_text(code).starts_with("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"sv) ||
         as_text(code).starts_with("\xb8\x0f\0\0\0\x0f\x05"sv);
}

}  // namespace

Role role_by_first_bytes(const ElfFile& file, LinkAddress start) {
  if (is_thunk(file, start)) return Role::kThunk;
  return is_signal_return(file.bytes_from(start)) ? Role::kSignalReturn : Role::kOrdinary;
}

bool is_speculation_trap(const ElfFile& file, LinkAddress address) {
  Bytes code = file.bytes_from(address);
  // The kernel has a call that skips one int3.
  if (is_in_kernel(address) &&
      as_text(file.bytes_from(address - 5)).starts_with(std::string_view("\xe8\x01\0\0\0\xcc", 6)))
    return true;
  // The stubs of lld's retpoline PLT jump to one loop that they share.
  if (code.size() >= 5 && code[0] == 0xe9)
    code = file.bytes_from(address + 5 + read_at<int32_t>(code, 1));
  // pause; lfence; and a short or a long jump back.
  return as_text(code).starts_with("\xf3\x90\x0f\xae\xe8\xeb\xf9") ||
         as_text(code).starts_with("\xf3\x90\x0f\xae\xe8\xe9\xf6\xff\xff\xff");
}

bool starts_new_stack(Bytes code) {
  // The child clears the frame pointer within a few instructions, to end backtraces there.
  constexpr size_t kReach = 20;
  return as_text(code).substr(0, kReach).find("\x31\xed") != std::string_view::npos;
}

}  // namespace pt2calls
