import { LakegateError } from '../../base/errors/error.ts';
import { withScratch } from '../../base/memory.ts';
import { chunkOf, itemsOf } from '../chunk.ts';
import { decode } from '../decode.ts';
import { WORKER_DECODE_LIMITS } from '../payload.ts';
import type { FindSchema } from '../schema-text.ts';
import { MAX_RECORD_BYTES, textsIn, type Window } from './window.ts';

/** For the formats that can only be read whole. */
export interface DocumentCursor {
  readonly kind: 'document';
  readonly format: 'json5' | 'yaml' | 'confluent';
  /** The ordinal of the next record. */
  readonly line: number;
}

const limits = { ...WORKER_DECODE_LIMITS, maxBytes: 2 * MAX_RECORD_BYTES };

/** Each document of a YAML stream is a record, and so is each item of a lone document's array. */
export async function readDocument(
  cursor: DocumentCursor,
  bytes: Buffer,
  isLast: boolean,
  findSchema: FindSchema
): Promise<Window<DocumentCursor>> {
  const { format } = cursor;
  if (bytes.length > MAX_RECORD_BYTES) {
    const message = `A ${format} file is read whole, and this one is larger than ${MAX_RECORD_BYTES} bytes. Send the records as NDJSON.`;
    throw new LakegateError('record_too_large', message);
  }
  if (!isLast) {
    const nothing = { records: new Uint8Array(), lines: new Uint32Array(), rejected: [] };
    return { ...nothing, consumed: 0, cursor, textsOn: () => [] };
  }
  const whole = chunkOf(
    await withScratch(() => decode(bytes, { settings: { format }, findSchema, limits }))
  );
  const { records, lines } = whole.isDocument ? itemsOf(whole.records) : whole;
  return {
    records,
    lines: lines.map((_, index) => index + 1),
    rejected: [],
    claim: whole.claim,
    consumed: bytes.length,
    cursor: { ...cursor, line: lines.length + 1 },
    // A record is shown as its JSON.
    textsOn: textsIn(records, 1),
  };
}
