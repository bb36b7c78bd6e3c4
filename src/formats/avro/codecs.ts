import { crc32 } from 'node:zlib';
import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { NO_ROOM } from '../binary/writer.ts';
import { damaged } from '../compression/errors.ts';
import { inflate } from '../compression/index.ts';
import { inflateSnappy } from './snappy.ts';

type Inflate = (data: Uint8Array, maxBytes: number) => Uint8Array;

export const codecs = {
  null: (data) => data,
  deflate: (data, maxBytes) => inflate('deflate-raw', data, maxBytes),
  snappy: inflateCheckedSnappy,
  zstandard: (data, maxBytes) => inflate('zstd', data, maxBytes),
} as const satisfies Record<string, Inflate>;

export type Codec = keyof typeof codecs;

/** Throws `NO_ROOM` past `maxBytes`. `offset` is where the block starts in its file. */
export function inflateBlock(
  codec: Codec,
  data: Uint8Array,
  offset: number,
  maxBytes: number
): Uint8Array {
  try {
    return codecs[codec](data, maxBytes);
  } catch (error) {
    if (hasCode(error, 'payload_too_large')) throw NO_ROOM;
    if (!(error instanceof LakegateError)) throw error;
    const message = `The block at byte ${offset} cannot be read. ${error.message}`;
    throw new LakegateError(error.code, message, { details: { offset } });
  }
}

function inflateCheckedSnappy(data: Uint8Array, maxBytes: number): Uint8Array {
  const content = inflateSnappy(data.subarray(0, -4), maxBytes);
  if (!content) throw damaged('snappy', 'it does not inflate to its stated size');
  if (crc32(content) !== bufferOf(data).readUInt32BE(data.length - 4)) {
    throw damaged('snappy', 'the checksum does not match');
  }
  return content;
}
