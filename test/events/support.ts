import type { Lake } from '../../src/lake/lake.ts';
import { everyItem } from '../../src/lake/pages.ts';
import { eventsIn } from '../../src/stream/events/segment.ts';

export const ndjson = (events: readonly unknown[]) =>
  events.map((event) => `${typeof event === 'string' ? event : JSON.stringify(event)}\n`).join('');

export const numbered = (from: number, count: number) =>
  Array.from({ length: count }, (_, at) => ({ id: `e${from + at}`, n: from + at }));

/** The events in a stream's segments, each with its record as text. */
export async function landed(lake: Lake, stream: string) {
  const events = [];
  const folder = `raw/${stream}/events/`;
  for await (const { path } of everyItem((cursor) => lake.list(folder, { cursor }))) {
    for (const { json, ...event } of eventsIn((await lake.read(path)).bytes)) {
      events.push({ ...event, path, text: Buffer.from(json).toString() });
    }
  }
  return events;
}

export const idsLanded = async (lake: Lake, stream: string) =>
  (await landed(lake, stream)).map(({ id }) => id).sort();
