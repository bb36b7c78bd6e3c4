import { describe } from 'vitest';
import { createJson } from '../../src/lake/json-blob.ts';
import { ADMIN } from '../../src/operations/access/caller.ts';
import { Keys } from '../../src/operations/access/keys.ts';
import { KeyLog } from '../../src/operations/access/store/log.ts';
import { dayPath } from '../../src/operations/metrics/files.ts';
import { readMetrics } from '../../src/operations/metrics/read.ts';
import { readTicket } from '../../src/sources/uploads/ticket.ts';
import { openUpload, renewUpload } from '../../src/sources/uploads/urls.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { testEdges, times } from './edges.ts';

const HOUR_MS = 3_600_000;

describe('keys', () => {
  async function withPatterns(count: number) {
    const keys = new Keys(new KeyLog(memoryLake()), 1000);
    for (let left = count; left > 0; left -= 25_000) {
      const streams = times(Math.min(left, 25_000), (n) => `a/${n}`);
      await keys.create(ADMIN, { name: 'wide', streams, rights: ['read'] });
    }
  }
  testEdges([['patterns between them', 50_000, 'too_many_keys', withPatterns]]);
});

describe('renewing an upload', () => {
  /** Its URLs last a second. */
  async function renewedAfter(hours: number[]) {
    const base = runtimeOn(memoryLake(), { uploads: { urlSeconds: 1 } });
    const runtime = { ...base, signer: { blobUrl: async () => '' } };
    const { batch } = await openUpload(runtime, { stream: STREAM, name: 'a', sender: 'admin' });
    for (const hour of hours) {
      base.clock.ahead = hour * HOUR_MS - 60_000;
      await renewUpload(runtime, await readTicket(runtime.lake, { stream: STREAM, id: batch }));
    }
  }
  const daily = [23, 46, 69, 92, 115, 138];
  testEdges([
    ['hours after its URL expired', 24, 'upload_closed', (n) => renewedAfter([n])],
    ['hours after the first', 6 * 24, 'upload_closed', (n) => renewedAfter([...daily, n])],
  ]);
});

describe('metrics', () => {
  const until = '2027-01-01T00:00:00Z';
  const runtimeThen = (lake) => ({ ...runtimeOn(lake), now: () => new Date(until) });
  const range = (step: string, unitMs: number) => (length: number) => {
    const since = new Date(Date.parse(until) - length * unitMs).toISOString();
    return readMetrics(runtimeThen(memoryLake()), { step, since, until }, () => true);
  };
  async function points(count: number) {
    const lake = memoryLake();
    const periods = {};
    for (let n = 0; n < count; n++) {
      periods[n % 20] ??= {};
      periods[n % 20][`a/${Math.floor(n / 20)}`] = { created: [1, 1] };
    }
    const since = '2026-12-31T00:00:00Z';
    await createJson(lake, dayPath(Date.parse(since)), { format: 1, revisions: {}, periods });
    return readMetrics(runtimeThen(lake), { step: 'hour', since, until }, () => true);
  }
  testEdges([['points', 100_000, 'invalid_request', points]]);

  // Each may begin one file early, since a client rounds `since` down.
  testEdges([
    ['hours by the minute', 24 + 1, 'invalid_request', range('minute', HOUR_MS)],
    ['days by the hour', 31 + 1, 'invalid_request', range('hour', 24 * HOUR_MS)],
    ['days by the day', 92 + 1, 'invalid_request', range('day', 24 * HOUR_MS)],
  ]);
});
