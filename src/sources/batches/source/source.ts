import { unsupported } from '../../../formats/compression/errors.ts';

/** Enough for a file with a gzip member for each short row. */
const MAX_HEAD_CHUNKS = 500_000;

/** Small enough for the kernel that all requests share, and for the processor's cache. */
export const CHUNK_BYTES = 128 * 1024;

/** A file's content, a chunk at a time. `place` is plain JSON from which another can go on. */
export interface Source<Place = unknown> {
  /** Valid until the next call, and perhaps empty. Undefined once all is read and checked. */
  next(): Promise<Uint8Array | undefined>;
  /** How far into the file it has come. */
  readonly offset: number;
  readonly place: Place;
}

/** At least the first `length` bytes, or all there are. */
export async function headOf(source: Source, length: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for (let size = 0, count = 0; size < length; count++) {
    if (count === MAX_HEAD_CHUNKS) throw unsupported('The file is nearly all empty gzip members.');
    const chunk = await source.next();
    if (chunk === undefined) break;
    if (chunk.length > 0) chunks.push(new Uint8Array(chunk));
    size += chunk.length;
  }
  return Buffer.concat(chunks);
}
