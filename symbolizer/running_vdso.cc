#include "symbolizer/running_vdso.h"

#include <elf.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include <bit>

namespace pt2calls {

Bytes running_vdso() {
  const auto* header = std::bit_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return {};
  // The section headers come last.
  return {reinterpret_cast<const uint8_t*>(header),
          header->e_shoff + (size_t{header->e_shnum} * header->e_shentsize)};
}

std::string running_kernel_release() {
  utsname names{};
  uname(&names);
  return names.release;
}

}  // namespace pt2calls
