import { hasCode } from '../../../base/errors/error.ts';
import { LINE_FEED } from '../../../canonical/ascii.ts';
import { linesOf } from '../../../canonical/bytes.ts';
import type { Source } from '../../../formats/content/source.ts';
import { BlobArchived } from '../../../lake/errors.ts';
import type { LoggedBatch } from '../../batches/record.ts';

export const RECORDS_TYPE = 'application/x-ndjson';

/** The path of a batch's file, if a run wrote that from the records of its pages. */
export const recordsFileOf = ({ name, file }: LoggedBatch): string | undefined =>
  name.endsWith('.ndjson.gz') && file?.contentType === RECORDS_TYPE ? file.path : undefined;

/** The lines that each chunk completes. */
export async function* linesIn(source: Source<unknown>): AsyncGenerator<Uint8Array[]> {
  let held: Uint8Array[] = [];
  for (let chunk = await source.next(); chunk; chunk = await source.next()) {
    const end = chunk.lastIndexOf(LINE_FEED) + 1;
    const lines = end > 0 ? linesOf(Buffer.concat([...held, chunk.subarray(0, end)])) : [];
    held = [...(end > 0 ? [] : held), new Uint8Array(chunk.subarray(end))];
    yield lines;
  }
}

export function unlessGone(error: unknown): undefined {
  const isGone =
    error instanceof BlobArchived || hasCode(error, 'landed_file_changed', 'cannot_unseal');
  if (!isGone) throw error;
  return undefined;
}
