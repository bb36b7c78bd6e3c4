// An erased record leaves a gap, so that the others keep their ordinals. In NDJSON that is an empty
// line. YAML names its gaps in its first line, and a blob that has lost every record is empty.

import { LINE_FEED } from '../../canonical/ascii.ts';
import { bufferOf, linesOf } from '../../canonical/bytes.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import { onOneLine } from './lines.ts';

type Blob = BlobInfo & { readonly bytes: Uint8Array };

export const GAP = new Uint8Array();
const GAPS_LINE = '# Erased documents:';

/** How often an erasure has rewritten it. Unset if none has. */
export const editsOf = ({ metadata }: Pick<BlobInfo, 'metadata'>): number | undefined =>
  Number(metadata.edits) || undefined;

export const isEmptied = (blob: BlobInfo): boolean => blob.size === 0 && !!editsOf(blob);

export const gapsLine = (records: readonly Uint8Array[]): string =>
  `${GAPS_LINE}${records.map(({ length }, ordinal) => (length > 0 ? '' : ` ${ordinal}`)).join('')}\n`;

/** The records of a payload that is not NDJSON, by ordinal. It overwrites `value`, their JSON. */
export function documentsIn(blob: Blob, value: Uint8Array): Uint8Array[] {
  const documents = onOneLine(value);
  if (!editsOf(blob) || !blob.path.endsWith('.yaml')) return documents;
  const line = new TextDecoder().decode(linesOf(blob.bytes, 1)[0]);
  const gaps = new Set(line.match(/\d+/g)?.map(Number));
  let next = 0;
  return Array.from({ length: documents.length + gaps.size }, (_, ordinal) =>
    gaps.has(ordinal) ? GAP : (documents[next++] as Uint8Array)
  );
}

/** For a reader that needs no ordinals. It overwrites `ndjson`. */
export function withoutGaps(ndjson: Uint8Array): Uint8Array {
  if (ndjson[0] !== LINE_FEED && !bufferOf(ndjson).includes('\n\n')) return ndjson;
  let length = 0;
  for (const byte of ndjson) {
    if (byte !== LINE_FEED || (length > 0 && ndjson[length - 1] !== LINE_FEED))
      ndjson[length++] = byte;
  }
  return ndjson.subarray(0, length);
}
