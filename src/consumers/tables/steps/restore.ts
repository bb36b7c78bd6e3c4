// For the rebuild of a table whose rows another engine has changed. A row is altered or dropped only
// where the lake shows it to be wrong: one whose blob is gone or unreadable may be the only copy.

import pMap from 'p-map';
import { CONNECTIONS } from '../../../base/invocation.ts';
import { withClaim } from '../../../base/memory.ts';
import { readBatch } from '../../../sources/batches/log.ts';
import { openAhead } from '../../records/ahead.ts';
import { landingKey } from '../../records/landing.ts';
import {
  batchOfPart,
  type OpenPiece,
  openPiece,
  type Piece,
  type RecordPosition,
} from '../../records/read.ts';
import type { Row } from '../row.ts';
import type { Step } from './step.ts';

/** Each takes a request or more. */
export const BLOBS_RESTORED = 1000;

/** Without the rows of superseded batches, which a RESTORE of the table brings back. */
export async function withoutSuperseded({ lake }: Step, rows: readonly Row[]): Promise<Row[]> {
  const ids = new Set(rows.flatMap(({ path }) => batchOfPart(path) ?? []));
  const batches = await pMap(ids, (id) => readBatch(lake, id), { concurrency: CONNECTIONS });
  const superseded = new Set(batches.flatMap((batch) => (batch?.supersededBy ? batch.id : [])));
  return rows.filter(({ path }) => !superseded.has(batchOfPart(path) ?? ''));
}

/** The rows of another engine's file, each once and with the record that `raw/` has for it. */
export async function restored({ lake }: Step, all: readonly Row[]): Promise<Row[]> {
  const blobs = new Map<string, Map<number, Row>>();
  for (const row of all) {
    // A row that the engine inserted has no origin.
    if (row.sequence <= 0 || row.json.length === 0 || !row.path.startsWith('raw/')) continue;
    const key = landingKey(row);
    blobs.set(key, (blobs.get(key) ?? new Map()).set(row.ordinal, row));
  }
  const open = (rows: Map<number, Row>, from?: RecordPosition): Promise<OpenPiece> => {
    const { json: _, ...origin } = rows.values().next().value as Row;
    return openPiece(lake, { ...origin, kind: 'payload.landed' }, from);
  };
  for await (const { entry: rows, piece: first } of openAhead(blobs.values(), open)) {
    const last = [...rows.keys()].reduce((a, b) => Math.max(a, b));
    for (let piece: OpenPiece | undefined = first; piece; ) {
      const { records, next }: Piece = await withClaim(piece.bytes, piece.read);
      for (const record of records) {
        const row = rows.get(record.ordinal);
        if (row === undefined) continue;
        // A copy, or the piece would stay in memory.
        const json =
          Buffer.compare(row.json, record.json) === 0 ? row.json : new Uint8Array(record.json);
        rows.set(record.ordinal, { ...record, json, sequence: row.sequence });
      }
      piece = next && next.ordinal <= last ? await open(rows, next) : undefined;
    }
  }
  return [...blobs.values()].flatMap((rows) => [...rows.values()]);
}
