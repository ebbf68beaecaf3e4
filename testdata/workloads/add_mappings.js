// Gives a simulated recording's process 500 more mappings, and then many forks or remappings.
// Recording those for real would take hours. The trace stays as it is, and so must its calls.
//   node add_mappings.js forks|remaps COUNT <IN >OUT
import {readFileSync} from 'node:fs';

const [MMAP2, FORK, AUXTRACE] = [10, 7, 71];
const TRAILER_BITS = [1, 2, 6, 7, 9, 16];
const [MAPPINGS, FIRST_ADDRESS, PAGE] = [500, 0x1000_0000_0000, 4096];

const [kind, count] = process.argv.slice(2);
const data = readFileSync(0);
const wordAt = (offset) => Number(data.readBigUInt64LE(offset));
const hasBit = (offset, bit) => (data[offset + (bit >> 3)] >> (bit & 7) & 1) === 1;
const [attrsAt, start, size] = [24, 40, 48].map(wordAt);
const end = start + size;

let model;
for (let at = start; at < end;) {
  const [type, length] = [data.readUInt32LE(at), data.readUInt16LE(at + 6)];
  if (type === MMAP2) model = data.subarray(at, at + length);
  at += length + (type === AUXTRACE ? wordAt(at + 8) : 0);
}
const [pid, tid] = [model.readInt32LE(8), model.readInt32LE(12)];
const trailer = model.subarray(-8 * TRAILER_BITS.filter((bit) => hasBit(attrsAt + 24, bit)).length);

function mapping(number, pageOfFile) {
  const record = Buffer.from(model);
  const place = [FIRST_ADDRESS + 2 * number * PAGE, PAGE, pageOfFile * PAGE];
  place.forEach((word, i) => record.writeBigUInt64LE(BigInt(word), 16 + 8 * i));
  return record;
}

function fork(child) {
  const length = 32 + trailer.length;
  const words = Uint32Array.of(FORK, length << 16, child, pid, child, tid, 1, 0);
  return Buffer.concat([Buffer.from(words.buffer), trailer]);
}

// The pages lie beyond the file's end, so that none of them is code that ran.
const records = Array.from({length: MAPPINGS}, (_, i) => mapping(i, 1 << 20));
for (let i = 0; i < Number(count); ++i) {
  records.push(kind === 'forks' ? fork(5_000_000 + i) : mapping(i % MAPPINGS, (2 << 20) + i));
}
const added = Buffer.concat(records);

const moveOn = (offset) => data.writeBigUInt64LE(BigInt(wordAt(offset) + added.length), offset);
moveOn(48);
for (let bit = 0, section = end; bit < 256; ++bit) {
  if (!hasBit(72, bit)) continue;
  moveOn(section);
  section += 16;
}
process.stdout.write(Buffer.concat([data.subarray(0, end), added, data.subarray(end)]));
