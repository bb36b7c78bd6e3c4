import { Buffer } from 'node:buffer';
import { LINE_FEED } from '../canonical/ascii.ts';
import { canonicalizeRecord } from '../canonical/index.ts';
import { eachChild, endOfValue, kindAt } from '../canonical/walk.ts';
import { type Decoded, isTabular, type RejectedRecord } from './decoded.ts';

/** Consecutive records of one payload or file. The pipeline's steps take and give these. */
export interface Chunk {
  /** Canonical, each ended by a line feed. */
  readonly records: Uint8Array;
  /** The line on which each starts. In a binary file or an array, its ordinal. */
  readonly lines: Uint32Array;
  readonly rejected: readonly RejectedRecord[];
  /** Set for the rows of CSV or TSV, whose members are named as their columns are. */
  readonly isTable?: boolean | undefined;
  /** Set when `records` is one document, which may span lines. */
  readonly isDocument?: boolean | undefined;
  /** A Confluent message, and the registry's JSON Schema that it says it follows. */
  readonly claim?: { readonly schemaId: number; readonly document: Uint8Array } | undefined;
}

const FIRST_LINE = Uint32Array.of(1);

/** A whole payload as one chunk. */
export function chunkOf(decoded: Decoded): Chunk {
  const records = decoded.value;
  if (decoded.kind === 'records') {
    const { lines, rejected, format } = decoded;
    return { records, lines, rejected, isTable: isTabular(format) };
  }
  const { documentLines, claimedSchemaId: schemaId } = decoded;
  if (documentLines) return { records, lines: Uint32Array.from(documentLines), rejected: [] };
  const claim = schemaId === undefined ? undefined : { schemaId, document: records };
  return { records, lines: FIRST_LINE, rejected: [], isDocument: true, claim };
}

/** The items of an array are its records, and any other document is one. */
export function itemsOf(document: Uint8Array): Chunk {
  const json = canonicalizeRecord(document);
  if (kindAt(json) !== 'array') {
    return {
      records: Buffer.concat([json, Buffer.of(LINE_FEED)]),
      lines: FIRST_LINE,
      rejected: [],
    };
  }
  // Without its opening bracket, the array has a comma or a bracket where each line must end.
  const records = new Uint8Array(json.subarray(1));
  let count = 0;
  eachChild(json, 0, (start) => {
    const end = endOfValue(json, start);
    records[end - 1] = LINE_FEED;
    count++;
    return end;
  });
  const lines = new Uint32Array(count).map((_, index) => index + 1);
  return { records: count > 0 ? records : new Uint8Array(), lines, rejected: [] };
}

/** Takes out the records at these ascending indexes. */
export function without<Given extends Chunk>(chunk: Given, indexes: readonly number[]): Given {
  if (indexes.length === 0) return chunk;
  const { records, isDocument } = chunk;
  if (isDocument) return { ...chunk, records: new Uint8Array(), lines: new Uint32Array() };
  const kept: Uint8Array[] = [];
  let [keptFrom, start, index] = [0, 0, 0];
  for (const dropped of indexes) {
    for (; index < dropped; index++) start = records.indexOf(LINE_FEED, start) + 1;
    kept.push(records.subarray(keptFrom, start));
    keptFrom = records.indexOf(LINE_FEED, start) + 1;
  }
  const isDropped = new Set(indexes);
  return {
    ...chunk,
    records: Buffer.concat([...kept, records.subarray(keptFrom)]),
    lines: chunk.lines.filter((_, each) => !isDropped.has(each)),
  };
}
