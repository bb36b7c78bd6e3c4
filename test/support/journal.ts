import type { Follow } from '../../src/consumers/followers.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { everyItem } from '../../src/lake/pages.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { newestVersion, readCommit } from '../../src/stream/commits.ts';
import { Coordinator } from '../../src/stream/coordinator.ts';
import { type JournalEvent, landingOf } from '../../src/stream/event.ts';
import { Journal } from '../../src/stream/journal.ts';
import { alarmStorage } from './alarms.ts';

export async function eventsIn(lake: Lake, stream: string) {
  const events: JournalEvent[] = [];
  for (let version = 1; ; version++) {
    const commit = await readCommit(lake, parseStream(stream), version);
    if (commit === undefined) return events;
    events.push(...commit.events);
  }
}

/**
 * Coordinators in this process. They get no confirmation and no alarm, so a payload is committed
 * only when a test, or the code under test, flushes.
 */
export function journalOn(lake: Lake, now = () => new Date()) {
  const coordinators = new Map<string, Coordinator>();
  const surroundings = { lake, followers: [], startJob: async () => {} };
  return new Journal(async (stream, name, ...args) => {
    if (name === 'open' || name === 'confirm') return;
    if (!coordinators.has(stream)) {
      const own = new Coordinator(
        stream,
        alarmStorage(),
        () => surroundings,
        () => +now()
      );
      coordinators.set(stream, own);
    }
    return coordinators.get(stream)[name](...args);
  });
}

/** Commits every payload in `raw/`, whoever wrote it. */
export async function commitLanded({ lake, journal }, stream: string) {
  const events = [];
  for await (const blob of everyItem((cursor) => lake.list(`raw/${stream}/`, { cursor }))) {
    events.push(landingOf(blob) ?? []);
  }
  const landed = events.flat().sort((a, b) => a.received.localeCompare(b.received));
  await journal.append(stream, landed);
}

/** One step of a follower, up to the end of the journal in the lake. */
export async function stepOf(follow: Follow, runtime, stream, name = '') {
  const newest = await newestVersion(runtime.lake, stream);
  return follow(runtime, { stream, name, newest, began: +runtime.now(), background: () => {} });
}

/** Whether a job would take its next step at once. */
export const goesOn = ({ done, waitMs }: { done: boolean; waitMs?: number }) => !done && !waitMs;
