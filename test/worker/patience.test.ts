import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { withPatience } from '../../src/apps/worker/patience.ts';
import { LakegateError } from '../../src/base/errors/error.ts';
import { updateHistory } from '../../src/consumers/history/update.ts';
import { readState } from '../../src/consumers/query/state.ts';
import { nextEvents } from '../../src/consumers/sinks/follow/events.ts';
import { loadRecords } from '../../src/consumers/sinks/follow/load.ts';
import { sweepStream } from '../../src/stream/sweep/lot.ts';
import { land, range, step } from '../query/support.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';

const PAYLOADS = 200;
const landed = memoryLake();

beforeAll(async () => {
  const runtime = runtimeOn(landed);
  for (const k of range(PAYLOADS)) await land(runtime, `${k}`, `{"k":${k}}`);
  await sweepStream(runtime.journal, STREAM);
});
afterEach(() => void vi.useRealTimers());

/** Skips the pauses, however many the work makes. */
async function hurried<Result>(work: () => Promise<Result>) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const skipping = setInterval(() => vi.runOnlyPendingTimers());
  return work().finally(() => clearInterval(skipping));
}

const WORK = {
  async compaction(runtime) {
    while (await step(runtime));
    return (await readState(runtime.lake, STREAM)).state.rows;
  },
  async 'a sink of records'(runtime) {
    const span = { from: { segment: 1, index: 0 }, to: { segment: 2, index: 0 } };
    const events = await nextEvents(runtime.lake, STREAM, span, () => true);
    return (await loadRecords(runtime, STREAM, events, undefined)).items.length;
  },
  async history(runtime) {
    const allowance = { reads: 1000, bytes: 2 ** 20, rows: 1000 };
    await updateHistory(runtime, STREAM, allowance);
    return 1000 - allowance.rows;
  },
};

test.each(Object.entries(WORK))(
  '%s reads each payload once through failures and an outage',
  async (_, work) => {
    const lake = memoryLake(new Map(landed.blobs));
    const counts = { reads: 0, served: 0 };
    lake.fails = (path) => {
      if (!path.startsWith('raw/')) return false;
      const isOut = ++counts.reads > 100 && counts.reads <= 118;
      if (isOut || counts.reads % 11 === 0) return true;
      counts.served++;
      return false;
    };
    expect(await hurried(() => work(withPatience(runtimeOn(lake, { key: 'k' }))))).toBe(PAYLOADS);
    expect(counts.served).toBe(PAYLOADS);
  }
);

test('gives up on a lake that stays down, and repeats neither a refusal nor a write', async () => {
  const lake = memoryLake(new Map(), async (path) => {
    throw new LakegateError(path === 'denied' ? 'lake_denied' : 'lake_unavailable', '');
  });
  const patient = withPatience({ lake }).lake;
  await expect(hurried(() => patient.read('down'))).rejects.toMatchObject({
    code: 'lake_unavailable',
  });
  await expect(patient.read('denied')).rejects.toMatchObject({ code: 'lake_denied' });
  await expect(patient.create('write', Buffer.of(), { contentType: '' })).rejects.toThrow();
  expect(lake.requests).toEqual([...Array(6).fill('down'), 'denied', 'write']);
});
