"""Turns XRay's basic log of `multitudes calls 2` into an FDR log of `multitudes calls COUNT`.

    lengthen_log.py COUNT <IN >OUT

XRay itself would take longer to write that log than pt2calls takes to read it.
"""
import struct
import sys

NEW_BUFFER, EXTENTS = 0, 7
TURNS_IN_BLOCK = 1 << 16


def metadata(kind, value):
    return struct.pack("<BQ7x", kind << 1 | 1, value)


records = [
    struct.pack("<II", function << 4 | kind << 1, 1000)
    for kind, function in struct.iter_unpack("<3xBi24x", sys.stdin.buffer.read()[32:])
]
# Between the two records of main lies one turn of its loop, which makes two calls.
first, turn, last = records[0], b"".join(records[1:-1]), records[-1]
turns = int(sys.argv[1]) // 2

out = sys.stdout.buffer
out.write(struct.pack("<HHIQ16x", 5, 1, 3, 10**9))
out.write(metadata(EXTENTS, 32 + turns * len(turn)) + metadata(NEW_BUFFER, 1) + first)
for done in range(0, turns, TURNS_IN_BLOCK):
    out.write(turn * min(TURNS_IN_BLOCK, turns - done))
out.write(last)
