import { crc32 } from 'node:zlib';
import { damaged } from '../compression/errors.ts';
import { INPUT_BYTES, Inflater, type InflaterState } from '../compression/resumable/inflater.ts';
import { hasMark } from '../compression/signature.ts';
import { CHUNK_BYTES, type Ranges, type Source } from './source.ts';

export interface GzipPosition {
  readonly kind: 'gzip';
  readonly offset: number;
  /** Unset between members. */
  readonly member?: Member | undefined;
  readonly inflater?: InflaterState;
}

interface Member {
  readonly crc: number;
  readonly size: number;
}

// The flags of RFC 1952, 2.3.1.
const HEADER_CRC = 2;
const EXTRA = 4;
const NAME = 8;
const COMMENT = 16;
const TRAILER_BYTES = 8;

/** Reads every member, and checks each against its checksum and its length. */
export class GzipSource implements Source<GzipPosition> {
  offset: number;
  #member: Member | undefined;
  readonly #inflater: Inflater;

  constructor(
    private readonly file: Ranges,
    position: GzipPosition
  ) {
    this.offset = position.offset;
    this.#member = position.member;
    this.#inflater = new Inflater(position.inflater);
  }

  get position(): GzipPosition {
    const inflater = this.#inflater.state;
    return { kind: 'gzip', offset: this.offset, member: this.#member, inflater };
  }

  async next(): Promise<Uint8Array | undefined> {
    if (this.#member === undefined) return this.#betweenMembers();
    const input = await this.file.read(this.offset, INPUT_BYTES);
    const { output, consumed, hasEnded } = this.#inflater.inflate(input);
    const { crc, size } = this.#member;
    this.#member = {
      crc: output.length > 0 ? crc32(output, crc) : crc,
      size: size + output.length,
    };
    this.offset += consumed;
    if (hasEnded) await this.#checkTrailer(this.#member);
    return output;
  }

  async #betweenMembers(): Promise<Uint8Array | undefined> {
    const bytes = await this.file.read(this.offset, CHUNK_BYTES);
    if (bytes.length === 0) return undefined;
    if (hasMark(bytes, '\x1f\x8b\x08')) {
      this.offset += headerLength(bytes);
      this.#member = { crc: 0, size: 0 };
    } else if (bytes.every((byte) => byte === 0)) this.offset += bytes.length;
    else throw damaged('gzip', `no member starts at byte ${this.offset}`);
    return new Uint8Array();
  }

  async #checkTrailer({ crc, size }: Member): Promise<void> {
    const trailer = Buffer.from(await this.file.read(this.offset, TRAILER_BYTES));
    if (trailer.length < TRAILER_BYTES) throw damaged('gzip', 'unexpected end of file');
    if (trailer.readUInt32LE(0) !== crc || trailer.readUInt32LE(4) !== size % 2 ** 32) {
      throw damaged('gzip', 'the checksum does not match');
    }
    this.offset += TRAILER_BYTES;
    this.#member = undefined;
  }
}

function headerLength(bytes: Uint8Array): number {
  const flags = bytes[3] ?? 0;
  let at = 10;
  if (flags & EXTRA) at += 2 + (bytes[at] ?? 0) + 256 * (bytes[at + 1] ?? 0);
  for (const text of [NAME, COMMENT]) if (flags & text) at = bytes.indexOf(0, at) + 1 || Infinity;
  if (flags & HEADER_CRC) at += 2;
  if (at > bytes.length) throw damaged('gzip', 'a header does not end');
  return at;
}
