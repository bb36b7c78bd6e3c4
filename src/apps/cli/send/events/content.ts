import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { LakegateError } from '../../../../base/errors/error.ts';
import { LINE_FEED } from '../../../../canonical/ascii.ts';
import { containerOf } from '../../../../formats/compression/signature.ts';
import { sourceAt } from '../../../../formats/content/open.ts';
import {
  CHUNK_BYTES,
  type Chunks,
  type Ranges,
  SequentialRanges,
} from '../../../../formats/content/source.ts';
import { type FileContext, firstCheckpoint } from '../../../../formats/records/open.ts';
import { jsonIn } from '../../../client/connection.ts';
import type { FoundFile } from '../files.ts';
import { STDIN } from '../message.ts';

/** The JSON in a file or a pipe, as UTF-8 and without its compression. */
export interface JsonContent {
  /** `ndjson` has an event on each line, and `json` an array or one object after another. */
  readonly layout: 'ndjson' | 'json';
  readonly chunks: Chunks;
  /** The length of its byte order mark. */
  readonly start: number;
}

type Use<Result> = (content: JsonContent) => Promise<Result>;

export async function withFile<Result>(
  { path, name }: FoundFile,
  contentType: string | undefined,
  use: Use<Result>
): Promise<Result> {
  const handle = await open(path);
  let buffer = Buffer.alloc(0);
  const read = async (offset: number, length: number): Promise<Uint8Array> => {
    if (buffer.length < length) buffer = Buffer.alloc(length);
    return buffer.subarray(0, (await handle.read(buffer, 0, length, offset)).bytesRead);
  };
  try {
    const { size } = await handle.stat();
    // What is appended meanwhile is left for the next run.
    const file: Ranges = {
      size,
      read: (offset, length) => read(offset, Math.max(0, Math.min(length, size - offset))),
    };
    return await use(await contentOf(file, { name, contentType, settings: {} }));
  } finally {
    await handle.close();
  }
}

export async function withPipe<Result>(
  { path }: FoundFile,
  contentType: string | undefined,
  use: Use<Result>
): Promise<Result> {
  const stream = path === STDIN ? process.stdin : createReadStream(path);
  try {
    const pipe = new Pipe(stream);
    const head = await pipe.firstLine();
    // Detection waits for much more, which a slow pipe such as `tail -f` may not bring for hours.
    if (contentType === undefined && startsWithObjectLine(head)) {
      pipe.forget();
      return await use({ layout: 'ndjson', chunks: pipe.fromStart(), start: 0 });
    }
    if (containerOf(head) === 'zip') {
      const message = 'A zip archive cannot be read from a pipe. Name the file.';
      throw new LakegateError('unsupported_compression', message);
    }
    const ranges = new SequentialRanges(() => pipe.fromStart());
    const content = await contentOf(ranges, { contentType, settings: {} });
    pipe.forget();
    return await use(content);
  } finally {
    stream.destroy();
  }
}

async function contentOf(file: Ranges, context: FileContext): Promise<JsonContent> {
  const { place, cursor, start } = await firstCheckpoint(file, { ...context, prefersLines: true });
  if (cursor.kind !== 'ndjson' && cursor.kind !== 'json') {
    throw new LakegateError(
      'unsupported_media_type',
      'Events are NDJSON or JSON. Send other formats without --events, or give --content-type application/x-ndjson.'
    );
  }
  return { layout: cursor.kind, chunks: sourceAt(file, place), start };
}

function startsWithObjectLine(head: Buffer): boolean {
  const line = head.toString('utf8', 0, Math.max(0, head.indexOf(LINE_FEED)));
  return line.startsWith('{') && jsonIn(line) !== undefined;
}

/** A stream whose start can be read again, until it is told to forget. */
class Pipe {
  readonly #chunks: AsyncIterator<Buffer>;
  readonly #head: Buffer[] = [];
  #remembers = true;

  constructor(stream: Readable) {
    this.#chunks = stream[Symbol.asyncIterator]();
  }

  /** At least the first line, unless that is a long one. */
  async firstLine(): Promise<Buffer> {
    for (let size = 0; size < CHUNK_BYTES; ) {
      const chunk = await this.#next();
      if (chunk === undefined || chunk.includes(LINE_FEED)) break;
      size += chunk.length;
    }
    return Buffer.concat(this.#head);
  }

  fromStart(): Chunks {
    let index = 0;
    return { next: async () => this.#head[index++] ?? this.#next() };
  }

  forget(): void {
    this.#remembers = false;
  }

  async #next(): Promise<Buffer | undefined> {
    const { value } = await this.#chunks.next();
    if (value && this.#remembers) this.#head.push(value);
    return value;
  }
}
