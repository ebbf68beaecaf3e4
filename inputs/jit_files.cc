#include "inputs/jit_files.h"

#include <elf.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "base/byte_reader.h"

namespace pt2calls {
namespace {

struct DumpHeader {
  uint32_t magic, version, size, machine, unused, pid;
  uint64_t stamp, flags;
};
struct DumpRecord {
  uint32_t kind, size;
  uint64_t stamp;
};
// Followed by the name and the code.
struct CodeLoad {
  uint32_t pid, tid;
  uint64_t unused, address, size, index;
};
struct CodeMove {
  uint32_t pid, tid;
  uint64_t unused, old_address, address, size, index;
};

constexpr uint32_t kDumpMagic = 0x4a695444;
constexpr uint32_t kLoadRecord = 0;
constexpr uint32_t kMoveRecord = 1;

void read_loads(ByteReader records, JitDump& dump) {
  // Each move record makes us copy the code, so a budget stops a small file from using unbounded
  // memory.
  uint64_t budget = (uint64_t{64} << 20) + (8 * records.remaining());
  std::map<uint64_t, size_t> load_with_index;
  while (records.remaining() > 0) {
    const auto record = records.read<DumpRecord>();
    ByteReader body(records.bytes(uint64_t{record.size} - sizeof record));
    if (record.kind == kLoadRecord) {
      const auto load = body.read<CodeLoad>();
      const std::string_view name = body.padded_string(body.remaining() - load.size);
      load_with_index[load.index] = dump.loads.size();
      dump.loads.push_back({record.stamp, Address{load.address}, name, body.bytes(load.size)});
    } else if (record.kind == kMoveRecord) {
      const auto move = body.read<CodeMove>();
      const auto found = load_with_index.find(move.index);
      if (found == load_with_index.end()) continue;
      const JitDump::Load moved = dump.loads[found->second];
      if (moved.code.size() + moved.name.size() > budget) throw ShortData();
      budget -= moved.code.size() + moved.name.size();
      dump.loads.push_back({record.stamp, Address{move.address}, moved.name, moved.code});
    }
  }
}

bool take_hex(std::string_view& line, uint64_t& value) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  const auto [end, failure] = std::from_chars(line.data(), line.data() + line.size(), value, 16);
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t", end - line.data())));
  return failure == std::errc{};
}

}  // namespace

JitDump read_jit_dump(Bytes file) {
  const auto header =
      file.size() < sizeof(DumpHeader) ? DumpHeader{} : read_at<DumpHeader>(file, 0);
  if (header.magic != kDumpMagic || header.size < sizeof header) throw Error("it is no JIT dump");
  JitDump dump{header.machine == EM_386 ? CodeWidth::k32Bit : CodeWidth::k64Bit,
               (header.flags & 1) != 0};
  try {
    read_loads(ByteReader(file, header.size), dump);
  } catch (const ShortData&) {
    dump.is_damaged = true;
  }
  return dump;
}

Bytes python_trampoline(const NamedRange& function) {
  constexpr size_t kEndbrSize = 4;  // Only builds with CET begin with that instruction.
  // endbr64; sub rsp, 8; call rcx; add rsp, 8; ret
  constexpr std::string_view kPlain =
      "\xf3\x0f\x1e\xfa\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
  // endbr64; push rbp; mov rbp, rsp; call rcx; pop rbp; ret
  constexpr std::string_view kWithFramePointer = "\xf3\x0f\x1e\xfa\x55\x48\x89\xe5\xff\xd1\x5d\xc3";
  if (!function.name.starts_with("py::")) return {};
  for (const std::string_view code : {kPlain, kWithFramePointer}) {
    if (function.size == code.size() || function.size == code.size() - kEndbrSize)
      return as_bytes(code).last(function.size);
  }
  return {};
}

std::vector<NamedRange> read_perf_map(std::string_view text) {
  std::vector<NamedRange> names;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    NamedRange range;
    if (!take_hex(line, range.start.value) || !take_hex(line, range.size) || line.empty()) continue;
    range.name = line;
    names.push_back(std::move(range));
  }
  std::ranges::stable_sort(names, {}, &NamedRange::start);
  return names;
}

}  // namespace pt2calls
