// Scenarios of code and packets, on both engines.

#include <elf.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/output_file.h"
#include "decoder/segment_decoder.h"
#include "model/record.h"
#include "simulator/packet_encoder.h"

namespace pt2calls {
namespace {

using namespace std::string_view_literals;

constexpr uint64_t kCode = 0x400100;

// Offsets from kCode:
constexpr std::string_view kProgram =
    "\xe8\x0b\0\0\0"  //  0: call 16
    "\xff\xd0"        //  5: call *%rax
    "\x0f\x05"        //  7: syscall
    "\xeb\xf5"        //  9: jmp 0
    "\x90\x90\x90\x90\x90"
    "\x90"         // 16: nop
    "\x74\x00"     // 17: je 19
    "\xc3"         // 19: ret
    "\xeb\xfe"sv;  // 20: jmp 20

class Scenario : public ::testing::TestWithParam<EngineChoice> {
 protected:
  Scenario() : path_(::testing::TempDir() + "scenario." + std::to_string(getpid())) {
    std::string file(raw_bytes(Elf64_Ehdr{
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_X86_64,
        .e_phoff = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = 1}));
    file += raw_bytes(Elf64_Phdr{
        .p_type = PT_LOAD, .p_offset = 0x100, .p_vaddr = kCode, .p_filesz = kProgram.size()});
    file.resize(0x100);
    OutputFile out(path_);
    out.write(file + std::string(kProgram));
    out.commit();
    packets.add(ppt_psb);
  }
  ~Scenario() override { unlink(path_.c_str()); }

  void ip(pt_packet_type type, uint64_t offset) { packets.add_ip(type, Address{kCode + offset}); }
  void start_at(uint64_t offset) {
    packets.add(ppt_psbend);
    ip(ppt_tip_pge, offset);
  }
  void disable() { packets.add_ip(ppt_tip_pgd, std::nullopt); }
  void interrupt_at(uint64_t offset) {
    ip(ppt_fup, offset);
    disable();
  }
  void tsx(bool in_transaction, bool aborted) {
    packets.add(
        {.type = ppt_mode, .payload = {.mode = {pt_mol_tsx, {.tsx = {in_transaction, aborted}}}}});
  }

  // Each transfer as "kind to@instructions".
  std::string decode() {
    const Recording recording{
        .file = MappedFile::open_regular(path_),
        .config = config,
        .modules = {{path_, "program"}},
        .timeline =
            Timeline({{.pid = 1,
                       .tid = 1,
                       .what = TaskEvent::Mapped{{Address{kCode - 0x100}, Address{kCode + 0xf00}}}},
                      {.pid = 2, .tid = 2, .what = TaskEvent::Named{"unmapped"}}})};
    Symbolizer symbolizer(recording.modules, {});
    const Bytes bytes = as_bytes(packets.bytes);
    DecodeContext context(recording, symbolizer, {.engine = GetParam()});
    SegmentDecoder::Decoded decoded;
    SegmentDecoder(context).decode({bytes, bytes.size()}, stream, decoded);
    constexpr std::array kKinds{"call", "ret",    "jump",       "jump",  "patch", "probe",
                                "insn", "scope",  "checkpoint", "start", "stop",  "interrupt",
                                "off",  "xbegin", "xend",       "xabort"};
    std::string text;
    for (const Transfer& transfer : decoded.transfers) {
      text += text.empty() ? "" : ", ";
      if (transfer.kind == TransferKind::kGap) {
        text += name_of(transfer.cause);
        continue;
      }
      text += fmt::format("{} {}@{}", kKinds.at(index_of(transfer.kind)),
                          symbolizer.tables().sites[transfer.to].address - LinkAddress{kCode},
                          transfer.insns);
    }
    return text;
  }

  PacketEncoder packets;
  TraceConfig config;
  TraceStream stream{.tid = 1};

 private:
  std::string path_;
};

constexpr std::string_view kOneRound =
    "start 0@0, call 16@1, ret 5@4, call 16@5, ret 7@8, stop 9@9";

TEST_P(Scenario, CompressedReturns) {
  start_at(0);
  packets.add_tnt(0b01, 2);
  ip(ppt_tip, 16);
  packets.add_tnt(0b11, 2);
  disable();
  EXPECT_EQ(decode(), kOneRound);
}

TEST_P(Scenario, ADeferredTargetBehindATimingPacket) {
  start_at(0);
  packets.add_tnt(0b0111, 4);
  packets.add({.type = ppt_cyc, .payload = {.cyc = {1000}}});
  ip(ppt_tip, 16);
  disable();
  EXPECT_EQ(decode(), kOneRound);
}

TEST_P(Scenario, APtwriteThatNoInstructionMadeDoesNotShiftTheNextRun) {
  start_at(16);
  packets.bytes += "\x02\x12****";
  interrupt_at(17);
  ip(ppt_tip_pge, 17);
  interrupt_at(17);
  EXPECT_EQ(decode(), "start 16@0, interrupt 17@1, start 17@0, interrupt 17@0");
}

TEST_P(Scenario, AFarBranchCanLeaveTheFilter) {
  start_at(7);
  ip(ppt_tip_pgd, 9);
  EXPECT_EQ(decode(), "start 7@0, filtered");
}

TEST_P(Scenario, AFaultOnABranchTargetAndARunWithNoInstruction) {
  start_at(5);
  ip(ppt_tip, 16);
  interrupt_at(16);
  ip(ppt_tip_pge, 16);
  interrupt_at(16);
  ip(ppt_tip_pge, 16);
  interrupt_at(17);
  EXPECT_EQ(decode(),
            "start 5@0, call 16@1, interrupt 16@1, start 16@0, interrupt 16@0, start 16@0, "
            "interrupt 17@1");
}

TEST_P(Scenario, ALoopThatUsesNoTraceIsAGapAndDecodingGoesOn) {
  start_at(20);
  disable();
  ip(ppt_tip_pge, 7);
  disable();
  EXPECT_EQ(decode(), "start 20@0, mismatch, start 7@0, stop 9@1");
}

TEST_P(Scenario, CallsOnTheWayToAMismatchAreNotBelieved) {
  start_at(0);
  packets.add_tnt(0b00, 2);  // A return cannot be "not taken".
  disable();
  EXPECT_EQ(decode(), "start 0@0, mismatch");
}

TEST_P(Scenario, AnOverflowResumesAtItsFup) {
  start_at(0);
  packets.add_tnt(0b01, 2);
  packets.add(ppt_ovf);
  ip(ppt_fup, 7);
  disable();
  EXPECT_EQ(decode(), "start 0@0, call 16@1, ret 5@4, overflow, start 7@0, stop 9@1");
}

TEST_P(Scenario, ErratumBdm70AFalseFupInThePsb) {
  ip(ppt_fup, 7);
  start_at(7);
  disable();
  EXPECT_EQ(decode(), "start 7@0, stop 9@1");
}

TEST_P(Scenario, ErratumSkd010NoFupAfterAnOverflow) {
  start_at(7);
  packets.add(ppt_ovf);
  ip(ppt_tip, 7);
  disable();
  EXPECT_EQ(decode(), "start 7@0, overflow, start 7@0, stop 9@1");
}

TEST_P(Scenario, ErrataApl11And12FalsePacketsAfterAnOverflow) {
  start_at(7);
  packets.add(ppt_ovf);
  disable();
  ip(ppt_fup, 0);
  ip(ppt_tip_pge, 7);
  disable();
  EXPECT_EQ(decode(), "start 7@0, overflow, start 7@0, stop 9@1");
}

TEST_P(Scenario, ErratumSkd007AnOverflowCutsACyc) {
  config.cpu = CpuModel{6, 0x5e, 3};
  start_at(7);
  packets.bytes += "\x07";
  packets.add(ppt_ovf);
  ip(ppt_fup, 7);
  disable();
  EXPECT_EQ(decode(), "start 7@0, overflow, start 7@0, stop 9@1");
}

TEST_P(Scenario, AnUnknownCpuIsNoError) {
  config.cpu = CpuModel{19, 1, 0};
  start_at(7);
  disable();
  EXPECT_EQ(decode(), "start 7@0, stop 9@1");
}

TEST_P(Scenario, TransactionsCommitAndAbort) {
  start_at(0);
  tsx(true, false);
  ip(ppt_fup, 16);
  packets.add_tnt(0b01, 2);
  tsx(false, false);
  ip(ppt_fup, 5);
  ip(ppt_tip, 16);
  tsx(true, false);
  ip(ppt_fup, 16);
  tsx(false, true);
  ip(ppt_fup, 17);
  ip(ppt_tip, 7);
  disable();
  EXPECT_EQ(
      decode(),
      "start 0@0, call 16@1, xbegin 16@1, start 16@0, ret 5@3, xend 5@3, start 5@0, call 16@1, "
      "xbegin 16@1, start 16@0, xabort 17@1, start 7@0, stop 9@1");
}

TEST_P(Scenario, KernelCodeIsSkipped) {
  config.includes_kernel = true;
  start_at(7);
  packets.add_ip(ppt_tip, Address{0xffffffff81000000}, pt_ipc_full);
  packets.add_tnt(0b101, 3);
  ip(ppt_tip, 9);
  ip(ppt_fup, 16);
  packets.add_ip(ppt_tip, Address{0xffffffff81000000}, pt_ipc_full);
  EXPECT_EQ(decode(), "start 7@0, stop 9@1, start 9@0, call 16@2, interrupt 16@2");
}

TEST_P(Scenario, ABadPacketLosesTheRestOfTheSegment) {
  start_at(0);
  packets.add_tnt(0b01, 2);
  packets.bytes += "\x02\xff";
  ip(ppt_tip_pge, 7);
  EXPECT_EQ(decode(), "start 0@0, call 16@1, ret 5@4, bad-packet");
}

TEST_P(Scenario, OnlyTheCachedEngineResumesWithinARun) {
  start_at(5);
  ip(ppt_tip, 0x5000);
  packets.add_tnt(0b0, 1);
  ip(ppt_tip, 7);
  disable();
  EXPECT_EQ(decode(), std::string("start 5@0, call 20480@1, missing-code") +
                          (GetParam() == EngineChoice::kCached ? ", start 7@1, stop 9@2" : ""));
}

TEST_P(Scenario, AProcessIsNotGuessedToReturnIntoTheCodeOfAnother) {
  start_at(0);
  interrupt_at(16);
  stream.stops = {{.tid = 1, .position = packets.bytes.size() - 1},
                  {.tid = 2, .position = UINT64_MAX}};
  ip(ppt_tip_pge, 16);
  packets.add_tnt(0b01, 2);
  ip(ppt_tip, 16);
  disable();
  EXPECT_EQ(decode(), "start 0@0, call 16@1, interrupt 16@1, missing-code");
}

INSTANTIATE_TEST_SUITE_P(Engines, Scenario,
                         ::testing::Values(EngineChoice::kCached, EngineChoice::kLibipt),
                         [](const auto& given) {
                           return given.param == EngineChoice::kCached ? "cached" : "libipt";
                         });

}  // namespace
}  // namespace pt2calls
