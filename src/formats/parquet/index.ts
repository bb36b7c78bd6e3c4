import { MIB } from '../../base/units.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import type { Chunk } from '../chunk.ts';
import type { DecodedRecords, Excerpt } from '../decoded.ts';
import type { Payload } from '../payload.ts';
import { gather } from '../records/gather.ts';
import { heldFile, MAX_PAGES_BYTES, ParquetRows } from '../records/parquet.ts';
import { checkFirstBytes } from './footer.ts';

const ROOMY_PAGES_BYTES = 1024 * MIB;

/** Decodes a whole Parquet file. A batch reads the same windows in its steps. */
export async function decodeParquet(payload: Payload): Promise<DecodedRecords> {
  const { bytes, limits, heldBeside } = payload;
  checkFirstBytes(bytes);
  const room = limits.isOutsideWorker
    ? ROOMY_PAGES_BYTES
    : Math.max(0, MAX_PAGES_BYTES - bytes.length - heldBeside);
  const rows = await ParquetRows.open(heldFile(bytes, room), { kind: 'parquet', line: 1 });
  async function* windows(): AsyncGenerator<Chunk> {
    while (rows.progress < 1) yield await rows.next();
    rows.close();
  }
  const gathered = await gather(windows(), limits.maxBytes);
  const rejected = gathered.rejected.map(({ bytes, ...fault }) => fault);
  return { ...gathered, format: 'parquet', rejected, excerpt: (it) => excerptOf(gathered, it) };
}

/** A row has no bytes of its own in the file, so it is kept as its JSON. */
function excerptOf(
  { value, lines, rejected }: Pick<DecodedRecords, 'value' | 'lines' | 'rejected'>,
  ordinals: readonly number[]
): Excerpt {
  const wanted = new Set(ordinals);
  const rows = rejected
    .filter(({ line }) => wanted.has(line))
    .map(({ line, bytes = new Uint8Array() }) => ({ line, bytes }));
  let start = 0;
  for (const line of lines) {
    const end = value.indexOf(LINE_FEED, start);
    if (wanted.has(line)) rows.push({ line, bytes: value.subarray(start, end) });
    start = end + 1;
  }
  const lineEnd = Uint8Array.of(LINE_FEED);
  const parts = rows.sort((a, b) => a.line - b.line).flatMap(({ bytes }) => [bytes, lineEnd]);
  return { body: Buffer.concat(parts), contentType: 'application/x-ndjson; charset=utf-8' };
}
