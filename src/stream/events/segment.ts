// A segment is an ordinary gzip file of canonical NDJSON. All else about its events is in the extra
// fields of empty members before the records, as in BGZF, so it takes one write and any tool reads it.
// Joined, those fields hold: the number of events and the length of the runs, as little-endian
// uint32; the fingerprints; the runs as JSON; the ids. An erased event's id is an empty line.

import { Buffer } from 'node:buffer';
import { gzipSync } from 'node:zlib';
import { MIB } from '../../base/units.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { bufferOf, linesOf } from '../../canonical/bytes.ts';
import { inflateGzip } from '../../formats/compression/gzip.ts';
import { DamagedRecord } from '../../lake/stored-format.ts';
import { WORDS } from './fingerprints.ts';
import { countOf, type Group, type Run } from './group.ts';

export { isSegment, placeOf } from './paths.ts';

export const SEGMENT_EVENTS = 10_000;
/** Of the records. Azure bills a write for each 4 MB. */
export const SEGMENT_BYTES = 4 * MIB;

/** A gzip header with an extra field, up to that field's length. */
const HEADER = Buffer.from('1f8b08040000000000ff', 'hex');
const SUBFIELD_ID = 'LG';
const DATA_AT = HEADER.length + 6;
const MAX_DATA_BYTES = 0xffff - 4;
/** An empty Deflate stream, with its checksum and length. */
const NO_CONTENT = Buffer.from('03000000000000000000', 'hex');

export interface SegmentEvent extends Omit<Run, 'count'> {
  readonly id: string;
  /** Its place among the events that the segment was written with. */
  readonly ordinal: number;
  /** Canonical, on one line, with no line feed. */
  readonly json: Uint8Array;
}

export function segmentOf(group: Group): Uint8Array {
  const { fingerprints, ids, records } = group;
  const runs = Buffer.from(JSON.stringify(group.runs));
  const index = Buffer.concat([
    new Uint8Array(Uint32Array.of(countOf(group), runs.length).buffer),
    new Uint8Array(fingerprints.buffer, fingerprints.byteOffset, fingerprints.byteLength),
    runs,
    ids,
  ]);
  const members: Uint8Array[] = [];
  for (let at = 0; at < index.length; at += MAX_DATA_BYTES) {
    const data = index.subarray(at, at + MAX_DATA_BYTES);
    const start = Buffer.concat([HEADER], DATA_AT);
    start.writeUInt16LE(data.length + 4, HEADER.length);
    start.write(SUBFIELD_ID, HEADER.length + 2, 'latin1');
    start.writeUInt16LE(data.length, DATA_AT - 2);
    members.push(start, data, NO_CONTENT);
  }
  return Buffer.concat([...members, gzipSync(records, { level: 1 })]);
}

/** All but the records, which stay compressed. Throws `DamagedRecord` for any other file. */
export function indexOf(segment: Uint8Array): Omit<Group, 'records'> & { gzip: Uint8Array } {
  const bytes = bufferOf(segment);
  const fields: Uint8Array[] = [];
  let at = 0;
  while (at + DATA_AT < bytes.length && HEADER.equals(bytes.subarray(at, at + HEADER.length))) {
    const end = at + DATA_AT + bytes.readUInt16LE(at + DATA_AT - 2);
    fields.push(bytes.subarray(at + DATA_AT, end));
    at = end + NO_CONTENT.length;
  }
  const index = Buffer.concat(fields);
  if (index.length < 8 || at >= bytes.length) throw new DamagedRecord('A segment', 'has no index');
  const runsAt = 8 + 4 * WORDS * index.readUInt32LE(0);
  const idsAt = runsAt + index.readUInt32LE(4);
  return {
    fingerprints: new Uint32Array(new Uint8Array(index.subarray(8, runsAt)).buffer),
    runs: JSON.parse(index.toString('utf8', runsAt, idsAt)),
    ids: index.subarray(idsAt),
    gzip: bytes.subarray(at),
  };
}

/** The size of its records once they are inflated. */
export const contentBytesOf = (segment: Uint8Array): number =>
  bufferOf(segment).readUInt32LE(segment.length - 4);

/** By ordinal, with nothing for an event that has been erased. */
export function idsIn({ ids }: Pick<Group, 'ids'>): (string | undefined)[] {
  const lines = bufferOf(ids).toString().split('\n').slice(0, -1);
  return lines.map((line) => (line === '' ? undefined : JSON.parse(line)));
}

export function eventsIn(segment: Uint8Array): SegmentEvent[] {
  const index = indexOf(segment);
  const ids = idsIn(index);
  const records = linesOf(inflateGzip(index.gzip, SEGMENT_BYTES));
  const events: SegmentEvent[] = [];
  let ordinal = 0;
  for (const { count, received, sender, contract, headers } of index.runs) {
    for (const end = ordinal + count; ordinal < end; ordinal++) {
      const [id, json] = [ids[ordinal], records[events.length] as Uint8Array];
      if (id !== undefined) events.push({ id, ordinal, json, received, sender, contract, headers });
    }
  }
  return events;
}

/** The fingerprints stay, so a retry of an erased event is a duplicate and stores nothing. */
export function withoutEvents(
  segment: Uint8Array,
  ordinals: ReadonlySet<number>,
  replaced?: ReadonlyMap<number, Uint8Array>
): Uint8Array {
  const index = indexOf(segment);
  const ids = idsIn(index).map((id, ordinal) => (ordinals.has(ordinal) ? undefined : id));
  const kept = eventsIn(segment).filter(({ ordinal }) => !ordinals.has(ordinal));
  const lineFeed = Uint8Array.of(LINE_FEED);
  let end = 0;
  const runs = index.runs.map((run) => {
    end += run.count;
    return ids.slice(end - run.count, end).some(Boolean) ? run : { ...run, headers: undefined };
  });
  return segmentOf({
    fingerprints: index.fingerprints,
    ids: Buffer.from(ids.map((id) => `${JSON.stringify(id) ?? ''}\n`).join('')),
    records: Buffer.concat(
      kept.flatMap(({ json, ordinal }) => [replaced?.get(ordinal) ?? json, lineFeed])
    ),
    runs,
  });
}
