import { unsupported } from '../../../formats/compression/errors.ts';
import { containerOf } from '../../../formats/compression/signature.ts';
import { type GzipPlace, GzipSource } from './gzip.ts';
import type { LandedFile } from './landed-file.ts';
import { CHUNK_BYTES, headOf, type Source } from './source.ts';
import { type Utf8Place, Utf8Source } from './utf8.ts';
import { startOfZip, type ZipPlace, ZipSource } from './zip.ts';

interface PlainPlace {
  readonly kind: 'plain';
  readonly offset: number;
}

type BytesPlace = PlainPlace | GzipPlace | ZipPlace;
export type Place = BytesPlace | Utf8Place<BytesPlace>;

const SIGNATURE_BYTES = 512;

/** Where the file's content begins, and its first bytes. These tell its compression, not its name. */
export async function startOf(file: LandedFile): Promise<{ place: BytesPlace; head: Uint8Array }> {
  const container = containerOf(await file.read(0, SIGNATURE_BYTES));
  const place: BytesPlace =
    container === 'zip'
      ? await startOfZip(file)
      : { kind: container === 'gzip' ? 'gzip' : 'plain', offset: 0 };
  const head = await headOf(bytesAt(file, place), SIGNATURE_BYTES);
  const inner = containerOf(head);
  if (inner === undefined) return { place, head };
  const found = place.kind === 'plain' ? inner : `${inner} inside ${place.kind}`;
  throw unsupported(`The file is ${found}, which a batch does not read. Use gzip or zip, once.`);
}

export function sourceAt(file: LandedFile, place: Place): Source<Place> {
  if (place.kind !== 'utf8') return bytesAt(file, place);
  return new Utf8Source(bytesAt(file, place.inner), place.encoding, place.held);
}

function bytesAt(file: LandedFile, place: BytesPlace): Source<BytesPlace> {
  if (place.kind === 'gzip') return new GzipSource(file, place);
  if (place.kind === 'zip') return new ZipSource(file, place);
  return {
    offset: place.offset,
    get place(): PlainPlace {
      return { kind: 'plain', offset: this.offset };
    },
    async next(this: { offset: number }): Promise<Uint8Array | undefined> {
      const chunk = await file.read(this.offset, CHUNK_BYTES);
      this.offset += chunk.length;
      return chunk.length > 0 ? chunk : undefined;
    },
  };
}
