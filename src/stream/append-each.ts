import pMap from 'p-map';
import type { Stream } from '../lake/stream.ts';
import type { Hint } from './hints.ts';
import type { Journal } from './journal.ts';

const STREAMS_AT_ONCE = 6;

export interface Landing extends Hint {
  /** The event cannot have been appended before this time, in milliseconds. */
  readonly since: number;
}

/** Appends to each stream's journal. One that fails holds up no other, and is given with its error. */
export async function appendEach(
  journal: Journal,
  landings: readonly Landing[]
): Promise<Map<Stream, unknown>> {
  const streams = new Map<Stream, Landing[]>();
  for (const landing of landings) {
    const own = streams.get(landing.stream) ?? [];
    own.push(landing);
    streams.set(landing.stream, own);
  }
  const failures = new Map<Stream, unknown>();
  const append = async ([stream, own]: [Stream, Landing[]]): Promise<void> => {
    const events = own.map(({ event }) => event);
    events.sort((a, b) => Date.parse(a.received) - Date.parse(b.received));
    const since = own.reduce((earliest, each) => Math.min(earliest, each.since), Infinity);
    await journal
      .append(stream, events, new Date(since))
      .catch((thrown) => failures.set(stream, thrown));
  };
  await pMap(streams, append, { concurrency: STREAMS_AT_ONCE });
  return failures;
}
