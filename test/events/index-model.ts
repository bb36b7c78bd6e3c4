import { deepStrictEqual, ok } from 'node:assert';
import {
  CONFLICT,
  DUPLICATE,
  IdIndex,
  type IndexStorage,
  NEW,
} from '../../src/stream/events/index/id-index.ts';
import { WORDS } from '../../src/stream/events/kernel/protocol.ts';

const SMALL = { memtableIds: 40, memtableSegments: 5, pageIds: 7, stepPages: 3 };

/** Mulberry32. */
export function randomWords(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let word = Math.imul(state ^ (state >>> 15), state | 1);
    word ^= word + Math.imul(word ^ (word >>> 7), word | 61);
    return (word ^ (word >>> 14)) >>> 0;
  };
}

/** Adds, restarts, fails and expires at random. In the end all has expired. */
export function checkAgainstModel(storage: IndexStorage, seed: number, steps: number) {
  const word = randomWords(seed);
  const below = (limit: number) => word() % limit;
  const idOf = (event: number[]) => event.slice(0, 4).join();
  const held = new Map<string, { event: number[]; number: number; ordinal: number }>();
  const segments = new Map<number, { time: number; events: number[][] }>();
  const seen: number[][] = [];
  let writesLeft = Infinity;
  const failing: IndexStorage = {
    kv: storage.kv,
    transaction: (work) => storage.transaction(work),
    blobs: {
      ...storage.blobs,
      put(key, value) {
        storage.blobs.put(key, value);
        if (writesLeft-- <= 0) throw new Error('The disk is full');
      },
    },
  };
  let index = new IdIndex(failing, SMALL);
  let windowMs = 100_000;
  let now = 1_800_000_000_000;
  let last = 0;

  function nextEvent() {
    const event = Array.from({ length: WORDS }, word);
    const earlier = seen[seen.length - 1 - below(below(2) ? 10 : seen.length + 1)];
    // So many words are kept: a shared tag, nearly the same id, another value, or a repeat.
    const kept = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 6][below(11)];
    if (earlier) event.splice(0, kept, ...earlier.slice(0, kept));
    if (below(40) === 0) event.fill(below(2) ? 0 : 2 ** 32 - 1, 0, 2);
    seen.push(event);
    return event;
  }

  function maintain() {
    const due = index.maintain(now, windowMs);
    ok(due >= now);
    for (const [number, { time, events }] of segments) {
      if (index.segment(number)) break;
      ok(now - time > windowMs, 'A segment expired within the window');
      for (const event of events) held.delete(idOf(event));
      segments.delete(number);
    }
    return due;
  }

  function send() {
    const batch = Array.from({ length: below(below(4) ? 12 : 90) }, nextEvent);
    const fresh = new Map<string, number[]>();
    const expected = batch.map((event) => {
      const known = held.get(idOf(event))?.event ?? fresh.get(idOf(event));
      if (known) return known.join() === event.join() ? DUPLICATE : CONFLICT;
      fresh.set(idOf(event), event);
      return NEW;
    });
    deepStrictEqual([...index.classify(Uint32Array.from(batch.flat()))], expected);

    const events = [...fresh.values()];
    const number = last + 1 + (below(60) ? below(2) : 2 ** (22 + below(4)) - below(4));
    const time = now - (below(10) ? 0 : below(2000));
    writesLeft = below(10) ? Infinity : below(4);
    try {
      index.add(number, time, Uint32Array.from(events.flat()));
    } catch (error) {
      if ((error as Error).message !== 'The disk is full') throw error;
      deepStrictEqual(index.segment(number), undefined);
      return;
    } finally {
      writesLeft = Infinity;
    }
    last = number;
    segments.set(number, { time, events });
    for (const [ordinal, event] of events.entries())
      held.set(idOf(event), { event, number, ordinal });
    deepStrictEqual(index.segment(number), { time, fingerprints: Uint32Array.from(events.flat()) });
  }

  for (let step = 0; step < steps; step++) {
    now += below(150) ? below(500) : below(windowMs);
    if (below(20) === 0) index = new IdIndex(failing, SMALL);
    if (below(200) === 0) windowMs = 50_000 + below(100_000);
    if (below(4) === 0) maintain();
    send();
    deepStrictEqual([index.last, index.count], [last, held.size]);
    const sought = seen[below(seen.length)] ?? nextEvent();
    const place = held.get(idOf(sought));
    deepStrictEqual(
      index.find(Uint32Array.from(sought.slice(0, 4))),
      place && { number: place.number, ordinal: place.ordinal }
    );
  }

  const verdicts = index.classify(Uint32Array.from([...held.values()].flatMap((it) => it.event)));
  deepStrictEqual([...verdicts], Array(held.size).fill(DUPLICATE));
  const end = now + windowMs + 1;
  for (let due = maintain(); due < Infinity; due = maintain()) now = due;
  ok(now <= end, 'The last segment outlasted the window');
  deepStrictEqual([index.last, index.count, held.size], [last, 0, 0]);
}
