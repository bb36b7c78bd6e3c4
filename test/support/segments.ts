import { digestOf } from '../../src/lake/digest.ts';
import { landingOf } from '../../src/stream/event.ts';
import { WORDS } from '../../src/stream/events/fingerprints.ts';
import { placeOf, segmentName, segmentPath } from '../../src/stream/events/paths.ts';
import { segmentOf } from '../../src/stream/events/segment.ts';
import { writeSummary } from '../../src/stream/events/summaries.ts';
import { STREAM } from './batches.ts';

const linesOf = (texts: string[]) => Buffer.from(texts.map((text) => `${text}\n`).join(''));

/**
 * Writes and commits a segment as a shard does, with no shard. Each request is its `events`, as
 * canonical JSON by id, and perhaps its `contract` and `headers`.
 */
export async function landSegment(runtime, number: number, requests, stream = STREAM) {
  const shard = { stream, generation: 1, shard: 0 };
  const events = requests.flatMap((request) => Object.entries(request.events));
  const runs = requests.map(({ events, ...facts }) => {
    const received = runtime.now().toISOString();
    return { count: Object.keys(events).length, received, sender: 'test', ...facts };
  });
  const bytes = segmentOf({
    fingerprints: new Uint32Array(WORDS * events.length),
    ids: linesOf(events.map(([id]) => JSON.stringify(id))),
    records: linesOf(events.map(([, json]) => json)),
    runs,
  });
  const path = segmentPath(shard, number);
  const metadata = {
    id: segmentName(shard, number),
    digest: digestOf(bytes),
    received: runtime.now().toISOString(),
    events: String(events.length),
  };
  await runtime.lake.create(path, bytes, { contentType: 'application/gzip', metadata });
  await runtime.journal.append(stream, [landingOf({ path, metadata })]);
  return { path, runs, ...metadata };
}

/** Lets retention delete this segment, and those before it. */
export function summarize(lake, path: string) {
  const { shard, number } = placeOf(path);
  return writeSummary(lake, shard, [{ number, time: 0, fingerprints: new Uint32Array() }]);
}

/** Events `{"n":N}` with the ids `prefix` and N. */
export const numberedEvents = (count: number, prefix = 'e') =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [prefix + n, `{"n":${n}}`]));
