import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { MIB } from '../../base/units.ts';
import type { Chunk } from '../../formats/chunk.ts';
import { inflated } from '../../formats/compression/whole-body.ts';
import { rangesOf } from '../../formats/content/source.ts';
import { declaredFileFormat } from '../../formats/media-types.ts';
import { firstCheckpoint } from '../../formats/records/open.ts';
import { RecordReader } from '../../formats/records/reader.ts';
import type { FindSchema } from '../../formats/schema-text.ts';
import type { FormatSettings } from '../../formats/settings.ts';
import type { EventsSubmission } from './submission.ts';

/** A request is held whole until it has been read to its end. Vector's batches have 10 MB. */
export const MAX_EVENTS_BYTES = 16 * MIB;
export const MAX_EVENTS = 100_000;

/** A request's events, a window at a time. The bytes of rejected ones last until the next. */
export async function* windowsOf(
  { body, contentType, contentEncoding, isExcerpt, firstPosition }: EventsSubmission,
  { charset }: FormatSettings,
  findSchema: FindSchema
): AsyncGenerator<Chunk> {
  // A body that is held whole need not be resumable, so it is inflated natively, and once.
  const content = await inflated(body, contentEncoding).catch((error) => {
    throw hasCode(error, 'payload_too_large') ? tooLarge() : error;
  });
  const file = rangesOf(content);
  const settings = isExcerpt ? {} : { charset };
  const start = await firstCheckpoint(file, { contentType, settings, prefersLines: true });
  // A part of a sequence can start with any line, so its first one does not tell its layout.
  const isPart = firstPosition !== undefined && declaredFileFormat(contentType) === 'ndjson';
  const cursor = isExcerpt || isPart ? ({ kind: 'ndjson', line: 1 } as const) : start.cursor;
  if (cursor.kind !== 'json' && cursor.kind !== 'ndjson') {
    const message =
      'Events are NDJSON, a JSON array or one object. Send other formats to /ingest or /files.';
    throw new LakegateError('unsupported_media_type', message);
  }
  const reader = new RecordReader(file, { ...start, cursor }, { findSchema, maxBytes: Infinity });
  try {
    for (let count = 0; !reader.hasEnded; ) {
      const window = await reader.next();
      count += window ? window.lines.length + window.rejected.length : 0;
      if (count > MAX_EVENTS || reader.given > MAX_EVENTS_BYTES) throw tooLarge();
      if (window) yield window;
    }
  } finally {
    reader.close();
  }
}

const tooLarge = (): LakegateError =>
  new LakegateError(
    'payload_too_large',
    `A request holds at most ${MAX_EVENTS} events and ${MAX_EVENTS_BYTES / MIB} MiB, once decompressed. Send smaller ones.`
  );

/** Counts events from 1, good and bad, so that blank lines and an array's layout do not matter. */
export class Positions {
  readonly #lines: number[] = [];

  constructor(readonly areLines: boolean) {}

  /** The chunk with positions in the place of its lines. */
  of(chunk: Chunk): Chunk {
    if (this.areLines) return chunk;
    const lines = new Uint32Array(chunk.lines.length);
    let at = 0;
    const countUpTo = (line: number): void => {
      for (; at < lines.length && (chunk.lines[at] as number) < line; at++) {
        lines[at] = this.#lines.push(chunk.lines[at] as number);
      }
    };
    const rejected = chunk.rejected.map((each) => {
      countUpTo(each.line);
      return { ...each, line: this.#lines.push(each.line) };
    });
    countUpTo(Infinity);
    return { records: chunk.records, lines, rejected };
  }

  lineAt(position: number): number {
    return this.areLines ? position : (this.#lines[position - 1] as number);
  }
}
