"""Gives a simulated recording's process 500 more mappings, and then many forks or remappings.

    add_mappings.py forks|remaps COUNT <IN >OUT

Recording those for real would take hours. The trace stays as it is, and so must its calls.
"""
import struct
import sys

MMAP2, FORK, AUXTRACE = 10, 7, 71
TRAILER_FIELDS = 1 << 1 | 1 << 2 | 1 << 6 | 1 << 7 | 1 << 9 | 1 << 16
MAPPINGS, FIRST_ADDRESS, PAGE = 500, 0x1000_0000_0000, 4096

kind, count = sys.argv[1], int(sys.argv[2])
data = bytearray(sys.stdin.buffer.read())
attrs_at, _, start, size = struct.unpack_from("<4Q", data, 24)
end = start + size
(sample_type,) = struct.unpack_from("<Q", data, attrs_at + 24)

at = start
while at < end:
    record_type, _, length = struct.unpack_from("<IHH", data, at)
    if record_type == MMAP2:
        model = data[at : at + length]
    at += length + (struct.unpack_from("<Q", data, at + 8)[0] if record_type == AUXTRACE else 0)
pid, tid = struct.unpack_from("<ii", model, 8)
trailer = model[-8 * bin(sample_type & TRAILER_FIELDS).count("1") :]


def mapping(number, page_of_file):
    place = struct.pack("<3Q", FIRST_ADDRESS + 2 * number * PAGE, PAGE, page_of_file * PAGE)
    return model[:16] + place + model[40:]


def fork(child):
    body = struct.pack("<4iQ", child, pid, child, tid, 1) + trailer
    return struct.pack("<IHH", FORK, 0, 8 + len(body)) + body


# The pages lie beyond the file's end, so that none of them is code that ran.
added = bytearray().join(mapping(i, 1 << 20) for i in range(MAPPINGS))
for i in range(count):
    added += fork(5_000_000 + i) if kind == "forks" else mapping(i % MAPPINGS, (2 << 20) + i)

struct.pack_into("<Q", data, 48, size + len(added))
for i in range(bin(int.from_bytes(data[72:104], "little")).count("1")):
    (offset,) = struct.unpack_from("<Q", data, end + 16 * i)
    struct.pack_into("<Q", data, end + 16 * i, offset + len(added))
sys.stdout.buffer.write(data[:end] + added + data[end:])
