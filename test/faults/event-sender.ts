import { gzipSync } from 'node:zlib';
import type { Sent } from '../support/proxy.ts';
import { diceOf, type PlannedEvent, type Submission } from './plan.ts';

/** Events of earlier submissions that each one brings along, as a producer that lost its place would. */
const LATE_REPEATS = 3;

export interface EventsReceipt {
  created: number;
  duplicates: number;
  rejectedCount: number;
  rejected: { line: number }[];
}

/** Asks `next` for a request before each try, and gives the first receipt. */
type Insist = (
  stream: string,
  next: () => Pick<Sent, 'body' | 'headers'>
) => Promise<EventsReceipt>;

const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

const SPELLINGS: ((value: object) => string)[] = [
  (value) => JSON.stringify(value),
  (value) => JSON.stringify(Object.fromEntries(Object.entries(value).reverse())),
  (value) => JSON.stringify(value).replace(/[-\u0080-\uffff]/g, escaped),
  (value) => JSON.stringify(value, null, '\t').replaceAll('\n', ' '),
];

/**
 * Each try sends another stretch of what is not yet acknowledged, with some that is, in another
 * spelling. So no retry is the request that failed. It notes each verdict on its event.
 */
export function eventSender(insist: Insist, seed: number) {
  const roll = diceOf(seed);
  const earlier = new Map<string, PlannedEvent[]>();

  function requestFor(events: PlannedEvent[]) {
    const texts = events.map(({ sent }) => SPELLINGS[roll() % SPELLINGS.length](sent));
    const isLines = roll() % 2 === 0;
    const text = isLines ? texts.join('\n') : `[${texts.join(',\n')}]`;
    const headers = { 'content-type': isLines ? 'application/x-ndjson' : 'application/json' };
    if (roll() % 4 > 0) return { headers, body: text };
    return { headers: { ...headers, 'content-encoding': 'gzip' }, body: gzipSync(text) };
  }

  return async ({ stream, events = [] }: Submission) => {
    const past = earlier.get(stream) ?? [];
    earlier.set(stream, past);
    const late = past.length > 0 ? LATE_REPEATS : 0;
    const repeats = Array.from(
      { length: late },
      () => past[(1000 * roll() + roll()) % past.length]
    );
    const queue = [...events, ...repeats];
    for (let done = 0; done < queue.length; ) {
      let [from, to] = [0, 0];
      const receipt = await insist(stream, () => {
        from = Math.max(0, done - (roll() % 3));
        to = Math.min(queue.length, done + 1 + (roll() % queue.length));
        return requestFor(queue.slice(from, to));
      });
      const { created, duplicates, rejectedCount, rejected } = receipt;
      if (created + duplicates + rejectedCount !== to - from || rejected.length !== rejectedCount)
        throw new Error(`${to - from} events got ${JSON.stringify(receipt)}`);
      for (const [n, { verdicts }] of queue.slice(from, to).entries())
        verdicts.push(rejected.some(({ line }) => line === n + 1) ? 'rejected' : 'accepted');
      done = to;
    }
    past.push(...events);
  };
}
