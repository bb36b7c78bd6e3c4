import { crc32 } from 'node:zlib';
import { damaged, unsupported } from '../../../formats/compression/errors.ts';
import {
  INPUT_BYTES,
  Inflater,
  type InflaterState,
} from '../../../formats/compression/resumable/inflater.ts';
import { dataOffsetOf, LOCAL_HEADER_BYTES, soleEntry } from '../../../formats/compression/zip.ts';
import type { LandedFile } from './landed-file.ts';
import type { Source } from './source.ts';

export interface ZipPlace {
  readonly kind: 'zip';
  readonly entry: { name: string; end: number; crc: number; size: number };
  readonly offset: number;
  readonly crc: number;
  readonly size: number;
  readonly hasEnded?: boolean;
  /** Unset for an entry that is stored as it is. */
  readonly inflater?: InflaterState | undefined;
}

const DIRECTORY_BYTES = 2 ** 20;

export async function startOfZip(file: LandedFile): Promise<ZipPlace> {
  const base = Math.max(0, file.size - DIRECTORY_BYTES);
  const entry = await soleEntry(await file.read(base, DIRECTORY_BYTES), base);
  const { name, codec, crc, size, storedSize } = entry;
  if (codec === 'zstd') throw unsupported('The zip archive uses Zstandard. Use Deflate.');
  const offset = dataOffsetOf(entry, await file.read(entry.offset, LOCAL_HEADER_BYTES));
  return {
    kind: 'zip',
    entry: { name, crc, size, end: offset + storedSize },
    offset,
    crc: 0,
    size: 0,
    inflater: codec && { bit: 0, history: '' },
  };
}

/** Reads an archive's one file, and checks it against the directory. */
export class ZipSource implements Source<ZipPlace> {
  #place: ZipPlace;
  readonly #inflater: Inflater | undefined;

  constructor(
    private readonly file: LandedFile,
    place: ZipPlace
  ) {
    this.#place = place;
    this.#inflater = place.inflater && new Inflater(place.inflater);
  }

  get offset(): number {
    return this.#place.offset;
  }

  get place(): ZipPlace {
    return { ...this.#place, inflater: this.#inflater?.state };
  }

  async next(): Promise<Uint8Array | undefined> {
    const { entry, offset, crc, size } = this.#place;
    if (this.#place.hasEnded) {
      if (crc === entry.crc && size === entry.size) return undefined;
      throw damaged('zip', 'the checksum does not match');
    }
    const input = await this.file.read(offset, Math.min(INPUT_BYTES, entry.end - offset));
    const { output, consumed, hasEnded } = this.#inflater?.inflate(input) ?? {
      output: input,
      consumed: input.length,
      hasEnded: input.length < INPUT_BYTES,
    };
    this.#place = {
      ...this.#place,
      offset: offset + consumed,
      crc: output.length > 0 ? crc32(output, crc) : crc,
      size: size + output.length,
      hasEnded,
    };
    return output;
  }
}
