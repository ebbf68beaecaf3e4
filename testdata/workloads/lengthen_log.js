// Turns XRay's basic log of `multitudes calls 2` into an FDR log of `multitudes calls COUNT`. XRay
// itself would take longer to write that log than pt2calls takes to read it.
//   node lengthen_log.js COUNT <IN >FILE
import {readFileSync} from 'node:fs';

const [NEW_BUFFER, EXTENTS] = [0, 7];
const TURNS_IN_BLOCK = 1 << 16;
const BASIC_RECORD_BYTES = 32;

const words = (...values) => Buffer.from(Uint32Array.from(values).buffer);

function metadata(kind, value) {
  const record = Buffer.alloc(16);
  record[0] = kind << 1 | 1;
  record.writeBigUInt64LE(BigInt(value), 1);
  return record;
}

const log = readFileSync(0);
const records = [];
for (let at = BASIC_RECORD_BYTES; at < log.length; at += BASIC_RECORD_BYTES) {
  records.push(words(log.readInt32LE(at + 4) << 4 | log[at + 3] << 1, 1000));
}
// Between the two records of main lies one turn of its loop, which makes two calls.
const turn = Buffer.concat(records.slice(1, -1));
const turns = Math.floor(Number(process.argv[2]) / 2);

process.stdout.write(words(1 << 16 | 5, 3, 1e9, 0, 0, 0, 0, 0));
process.stdout.write(metadata(EXTENTS, 32 + turns * turn.length));
process.stdout.write(Buffer.concat([metadata(NEW_BUFFER, 1), records[0]]));
for (let done = 0; done < turns; done += TURNS_IN_BLOCK) {
  process.stdout.write(Buffer.alloc(turn.length * Math.min(TURNS_IN_BLOCK, turns - done), turn));
}
process.stdout.write(records.at(-1));
