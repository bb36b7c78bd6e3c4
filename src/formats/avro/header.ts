import { isUtf8 } from 'node:buffer';
import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { errorAt, Reader } from '../binary/reader.ts';
import { hex } from '../binary/strings.ts';
import { type Codec, codecs } from './codecs.ts';
import { planOf, type Step } from './plan.ts';
import { readLength } from './value.ts';

export const MAGIC = Uint8Array.of(0x4f, 0x62, 0x6a, 1);
export const SYNC_BYTES = 16;
export const MAX_HEADER_BYTES = 2 ** 20;

/** What the blocks of a container file are read with. Plain JSON, so a later step can be given it. */
export interface ContainerHeader {
  readonly schema: string;
  readonly codec: Codec;
  /** The marker that ends each block, in hexadecimal. */
  readonly sync: string;
  /** Where the first block starts. */
  readonly length: number;
}

/** `head` is the file's first `MAX_HEADER_BYTES` or more, or all of a shorter file. */
export function readContainerHeader(head: Uint8Array): ContainerHeader {
  if (MAGIC.some((byte, at) => head[at] !== byte)) {
    const advice = 'A single message needs the content type application/vnd.confluent.wire.';
    throw errorAt('invalid_avro', 'The mark of an Avro container file is missing', 0, advice);
  }
  const reader = new Reader(head.subarray(0, MAX_HEADER_BYTES), 'invalid_avro');
  reader.at = MAGIC.length;
  try {
    const metadata = readMetadata(reader);
    const schema = metadata.get('avro.schema');
    if (!schema || !isUtf8(schema)) throw reader.error('There is no UTF-8 schema in the header', 4);
    const sync = hex(reader.take(SYNC_BYTES));
    const codec = codecOf(String(metadata.get('avro.codec') ?? 'null'));
    return { schema: String(schema), codec, sync, length: reader.at };
  } catch (error) {
    if (head.length < MAX_HEADER_BYTES || !hasCode(error, 'invalid_avro')) throw error;
    const advice = `A header may have ${MAX_HEADER_BYTES} bytes.`;
    throw new LakegateError(error.code, `${error.message} ${advice}`, { details: error.details });
  }
}

export function planOfHeader({ schema }: ContainerHeader): Step {
  try {
    return planOf(schema, { text: schema, references: [] });
  } catch (error) {
    if (!hasCode(error, 'invalid_schema')) throw error;
    throw new LakegateError('invalid_avro', `The file's header cannot be used. ${error.message}.`);
  }
}

function readMetadata(reader: Reader): Map<string, Buffer> {
  const metadata = new Map<string, Buffer>();
  for (let count = reader.signed(); count !== 0; count = reader.signed()) {
    if (count < 0) readLength(reader);
    for (let left = Math.abs(count); left > 0; left--) {
      const key = String(bufferOf(reader.take(readLength(reader))));
      const value = reader.take(readLength(reader));
      if (key === 'avro.schema' || key === 'avro.codec') metadata.set(key, bufferOf(value));
    }
  }
  return metadata;
}

function codecOf(name: string): Codec {
  if (Object.hasOwn(codecs, name)) return name as Codec;
  const [given, known] = [JSON.stringify(name.slice(0, 40)), Object.keys(codecs).join(', ')];
  const message = `The Avro file's codec is ${given}. Write it with one of: ${known}.`;
  throw new LakegateError('unsupported_codec', message);
}
