// Looks inside a file while it streams past, before there is a stored copy to read by ranges.

import { bufferOf } from '../../canonical/bytes.ts';
import { unsupported } from '../compression/errors.ts';
import {
  compressionOf,
  MAX_LAYERS,
  SIGNATURE_BYTES,
  tooManyLayers,
} from '../compression/layers.ts';
import { INPUT_BYTES, Inflater } from '../compression/resumable/inflater.ts';
import { hasMark } from '../compression/signature.ts';
import { codecOfMethod, LOCAL_HEADER_BYTES } from '../compression/zip.ts';
import { GzipSource } from './gzip.ts';
import { NativeSource, startOfNative } from './native.ts';
import { sourceAt } from './open.ts';
import { CHUNK_BYTES, type Chunks, type Ranges, SequentialRanges, upTo } from './source.ts';

/** Is shown the content of one file in order, and may throw. */
export type Look = (bytes: Uint8Array, isLast: boolean) => void;

const LOCAL_HEADER = 'PK\x03\x04';
const DATA_DESCRIPTOR = 'PK\x07\x08';
const IS_ENCRYPTED = 1;
const HAS_DESCRIPTOR = 8;
const IN_ZIP64 = 0xffffffff;

/**
 * Passes a file's chunks on, and shows all that lies under its compression to a `Look`, a new one
 * for each file of a zip archive. It ends only when all has been shown.
 */
export async function* inspect(
  chunks: AsyncIterable<Uint8Array>,
  coding: string | undefined,
  newLook: () => Look
): AsyncGenerator<Uint8Array> {
  // The decompressors ask for their input, so they run beside this loop and take turns with it.
  let give: ((chunk?: Uint8Array) => void) | undefined;
  let wake: (() => void) | undefined;
  const next = (): Promise<Uint8Array | undefined> =>
    new Promise((resolve) => {
      give = resolve;
      wake?.();
    });
  let hasEnded = false;
  const walking = walk({ next }, coding, 0, newLook);
  const end = (): void => {
    hasEnded = true;
    wake?.();
  };
  walking.then(end, end);
  try {
    for await (const chunk of chunks) {
      if (!hasEnded) {
        await new Promise<void>((resolve) => {
          wake = resolve;
          give?.(chunk);
        });
      }
      if (hasEnded) await walking;
      yield chunk;
    }
  } finally {
    give?.();
  }
  await walking;
}

async function walk(
  source: Chunks,
  coding: string | undefined,
  depth: number,
  newLook: () => Look
): Promise<void> {
  const content = new SequentialRanges(() => source, depth > 0);
  const enter = (inner: Chunks): Promise<void> => walk(inner, undefined, depth + 1, newLook);
  try {
    const layer = compressionOf(await content.read(0, SIGNATURE_BYTES), coding);
    if (layer && depth === MAX_LAYERS) throw tooManyLayers();
    if (layer === 'zip') return await eachEntry(content, enter);
    if (layer === 'gzip') return await enter(new GzipSource(content, { kind: layer, offset: 0 }));
    if (layer) return await enter(new NativeSource(content, startOfNative(layer)));
    const look = newLook();
    for (let offset = 0, isLast = false; !isLast; offset += CHUNK_BYTES) {
      const bytes = await content.read(offset, CHUNK_BYTES);
      isLast = bytes.length < CHUNK_BYTES;
      look(bytes, isLast);
    }
  } finally {
    content.close();
  }
}

/** By their local headers (APPNOTE 4.3.7), since the directory comes last. */
async function eachEntry(zip: Ranges, enter: (entry: Chunks) => Promise<void>): Promise<void> {
  let offset = 0;
  const until = (mark: string): Chunks => ({
    async next(): Promise<Uint8Array | undefined> {
      const bytes = bufferOf(await zip.read(offset, INPUT_BYTES + mark.length));
      const found = bytes.indexOf(mark, 0, 'latin1');
      const before = bytes.subarray(0, found < 0 ? INPUT_BYTES : found);
      offset += before.length;
      return before.length > 0 ? before : undefined;
    },
  });
  const inflated = (inflater?: Inflater): Chunks => ({
    async next(): Promise<Uint8Array | undefined> {
      const step = inflater?.inflate(await zip.read(offset, INPUT_BYTES));
      offset += step?.consumed ?? 0;
      if (step?.hasEnded) inflater = undefined;
      return step?.output;
    },
  });
  for (;;) {
    for (const gap = until(LOCAL_HEADER); await gap.next(); );
    const header = bufferOf(await zip.read(offset, LOCAL_HEADER_BYTES));
    if (header.length < LOCAL_HEADER_BYTES || !hasMark(header, LOCAL_HEADER)) return;
    const [flags, method, size] = [
      header.readUInt16LE(6),
      header.readUInt16LE(8),
      header.readUInt32LE(18),
    ];
    offset += LOCAL_HEADER_BYTES + header.readUInt16LE(26) + header.readUInt16LE(28);
    const codec = codecOfMethod[method];
    const hasSize = !(flags & HAS_DESCRIPTOR) && size !== IN_ZIP64;
    if (flags & IS_ENCRYPTED || (method !== 0 && !codec) || (codec === 'zstd' && !hasSize)) {
      throw unsupported(
        'The zip archive cannot be read as it streams. Use Deflate, and no password.'
      );
    }
    if (codec === 'deflate-raw') await enter(inflated(new Inflater()));
    else if (!hasSize) await enter(until(DATA_DESCRIPTOR));
    else {
      const start = codec ? startOfNative('zstd', offset) : ({ kind: 'plain', offset } as const);
      offset += size;
      await enter(sourceAt(upTo(zip, offset), start));
    }
  }
}
