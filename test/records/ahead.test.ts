import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { aheadBytes, openAhead } from '../../src/consumers/records/ahead.ts';
import { NO_RECORDS, PIECE_BYTES } from '../../src/consumers/records/read.ts';
import { range } from '../tables/support.ts';

async function taken(entries, open) {
  const seen: unknown[] = [];
  try {
    for await (const { entry } of openAhead(entries, open)) seen.push(entry);
  } catch (thrown) {
    seen.push(thrown);
  }
  return seen;
}

test.each([
  { fetched: 300, expected: 999 },
  { fetched: PIECE_BYTES, expected: aheadBytes() / PIECE_BYTES - 1 },
])('reads $expected pieces of $fetched bytes while one stalls', async ({ fetched, expected }) => {
  const counts = { opened: 0, atOnce: 0, mostAtOnce: 0, meanwhile: 0 };
  const open = async (n: number) => {
    counts.mostAtOnce = Math.max(counts.mostAtOnce, ++counts.atOnce);
    for (const _ of range(n === 0 ? 2000 : 1)) await setImmediate();
    if (n === 0) counts.meanwhile = counts.opened;
    counts.atOnce--;
    counts.opened++;
    return { ...NO_RECORDS, fetched };
  };
  expect(await taken(range(3000), open)).toEqual(range(3000));
  expect(counts).toMatchObject({ meanwhile: expected, mostAtOnce: 6 });
});

test('gives all that comes before a failed read, and reads little after it', async () => {
  let reads = 0;
  const open = async (n: number) => {
    reads++;
    for (const _ of range(n === 0 ? 100 : 1)) await setImmediate();
    return n === 20 ? Promise.reject('failed') : NO_RECORDS;
  };
  expect(await taken(range(500), open)).toEqual([...range(20), 'failed']);
  expect(reads).toBeLessThan(30);
});

test('gives all that comes before the entries break off', async () => {
  async function* entries() {
    yield* range(20);
    throw 'failed';
  }
  expect(await taken(entries(), () => setImmediate(NO_RECORDS))).toEqual([...range(20), 'failed']);
});
