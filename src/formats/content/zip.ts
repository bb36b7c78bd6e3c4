import { crc32 } from 'node:zlib';
import { damaged } from '../compression/errors.ts';
import {
  INPUT_BYTES,
  type Inflated,
  Inflater,
  type InflaterState,
} from '../compression/resumable/inflater.ts';
import {
  dataOffsetOf,
  LOCAL_HEADER_BYTES,
  listEntries,
  type ZipEntry,
} from '../compression/zip.ts';
import { type NativePosition, NativeSource, startOfNative } from './native.ts';
import { type Ranges, type Source, upTo } from './source.ts';

export interface ZipPosition {
  readonly kind: 'zip';
  readonly entry: { name: string; end: number; crc: number; size: number };
  readonly offset: number;
  readonly crc: number;
  readonly size: number;
  readonly hasEnded?: boolean;
  /** Set for Deflate. */
  readonly inflater?: InflaterState | undefined;
  /** Set for zstd. */
  readonly native?: NativePosition | undefined;
}

const DIRECTORY_BYTES = 2 ** 20;

export async function directoryOf(file: Ranges): Promise<ZipEntry[]> {
  const base = Math.max(0, (file.size ?? (await sizeOf(file))) - DIRECTORY_BYTES);
  return listEntries(await file.read(base, DIRECTORY_BYTES), base);
}

export async function startOfEntry(file: Ranges, entry: ZipEntry): Promise<ZipPosition> {
  const { name, codec, crc, size, storedSize } = entry;
  const offset = dataOffsetOf(entry, await file.read(entry.offset, LOCAL_HEADER_BYTES));
  return {
    kind: 'zip',
    entry: { name, crc, size, end: offset + storedSize },
    offset,
    crc: 0,
    size: 0,
    inflater: codec === 'deflate-raw' ? { bit: 0, history: '' } : undefined,
    native: codec === 'zstd' ? startOfNative(codec, offset) : undefined,
  };
}

async function sizeOf(file: Ranges): Promise<number> {
  for (let size = 0; ; size += INPUT_BYTES) {
    const { length } = await file.read(size, INPUT_BYTES);
    if (length < INPUT_BYTES) return size + length;
  }
}

/** Reads a file of an archive, and checks it against the directory. */
export class ZipSource implements Source<ZipPosition> {
  #position: ZipPosition;
  readonly #inflater: Inflater | undefined;
  readonly #native: NativeSource | undefined;

  constructor(
    private readonly file: Ranges,
    position: ZipPosition
  ) {
    this.#position = position;
    this.#inflater = position.inflater && new Inflater(position.inflater);
    const { native, entry } = position;
    this.#native = native && new NativeSource(upTo(file, entry.end), native);
  }

  get offset(): number {
    return this.#position.offset;
  }

  get position(): ZipPosition {
    return { ...this.#position, inflater: this.#inflater?.state, native: this.#native?.position };
  }

  async next(): Promise<Uint8Array | undefined> {
    const { entry, offset, crc, size } = this.#position;
    if (this.#position.hasEnded) {
      if (crc === entry.crc && size === entry.size) return undefined;
      throw damaged('zip', 'the checksum does not match');
    }
    const { output, consumed, hasEnded } = await this.#inflate();
    // Limits go by the stated size.
    if (size + output.length > entry.size) throw damaged('zip', 'the checksum does not match');
    this.#position = {
      ...this.#position,
      offset: offset + consumed,
      crc: output.length > 0 ? crc32(output, crc) : crc,
      size: size + output.length,
      hasEnded,
    };
    return output;
  }

  close(): void {
    this.#native?.close();
  }

  async #inflate(): Promise<Inflated> {
    const { entry, offset } = this.#position;
    if (this.#native) {
      const output = await this.#native.next();
      const consumed = this.#native.offset - offset;
      return { output: output ?? new Uint8Array(), consumed, hasEnded: output === undefined };
    }
    const input = await this.file.read(offset, Math.min(INPUT_BYTES, entry.end - offset));
    const hasEnded = input.length < INPUT_BYTES;
    return this.#inflater?.inflate(input) ?? { output: input, consumed: input.length, hasEnded };
  }
}
