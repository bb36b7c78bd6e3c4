import { expect, test, vi } from 'vitest';
import { HOUR_MS, MINUTE_MS } from '../../src/base/units.ts';
import { createJson } from '../../src/lake/json-blob.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { markOpen } from '../../src/sources/batches/log.ts';
import { advance as recover } from '../../src/sources/recovery.ts';
import { startScheduled } from '../../src/sources/schedule.ts';
import { readTicket } from '../../src/sources/uploads/ticket.ts';
import { advance as sweepUploads } from '../../src/sources/uploads/ticket-job.ts';
import { openUpload, renewUpload } from '../../src/sources/uploads/urls.ts';
import { deliver, logOf, run, runtimeOn, STREAM, step } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const config = configSchema.parse({
  pulls: {
    daily: { stream: 'a/b', url: 'http://127.0.0.1', schedule: '06:00', timeZone: 'Asia/Tokyo' },
    manual: { stream: 'a/b', url: 'http://127.0.0.1' },
  },
  streams: { 'a/*': { due: { schedule: '06:00', graceMinutes: 30 } } },
});

function setUp() {
  const calls: string[] = [];
  const note = async (kind: string, id: string) => void calls.push(`${kind} ${id}`);
  const runtime = {
    ...runtimeOn(memoryLake()),
    ...{ config, startJob: vi.fn(note), resumeJob: note },
    signer: { blobUrl: async () => '' },
  };
  const upload = () => openUpload(runtime, { stream: STREAM, name: 'a.csv', sender: 'a' });
  return { runtime, calls, upload };
}

test('the schedule wakes a pull and a deadline in their minute, without the lake', async () => {
  const { runtime, calls } = setUp();
  const woken = [];
  for (let minute = 0; minute < 1440; minute++) {
    const time = new Date(Date.UTC(2026, 4, 5, 0, minute, 41));
    await startScheduled(runtime, time);
    woken.push(...calls.splice(0).map((job) => `${time.toISOString().slice(11, 16)} ${job}`));
  }
  expect(woken).toEqual(['06:30 due a/*', '21:00 pull daily']);
  expect(runtime.lake.requests).toEqual([]);
});

test.each([0, 2 * HOUR_MS])('recovery finds all open work that is %i ms old', async (age) => {
  const { runtime, calls, upload } = setUp();
  await run(runtime, 'done.csv', 'a\n1\n');
  const open = await deliver(runtime, 'open.csv', 'a\n2\n');
  await Promise.all([upload(), upload()]);
  await createJson(runtime.lake, 'system/uploads/copies/c', {});
  calls.length = 0;
  runtime.clock.ahead = age;
  expect(await recover(runtime, '', () => {})).toEqual({ done: false, waitMs: 10 * MINUTE_MS });
  expect(calls).toEqual([
    ...['pull daily', 'pull manual', 'due a/*'],
    ...[`batch ${open}`, 'copy c', `uploads ${STREAM}`],
  ]);
});

test('recovery removes the mark of a batch that was never logged, and then costs three requests', async () => {
  const { runtime } = setUp();
  await markOpen(runtime.lake, 'never');
  runtime.clock.ahead = 2 * HOUR_MS;
  await recover(runtime, '', () => {});
  expect(await pathsIn(runtime.lake, 'system/')).toEqual([]);
  runtime.lake.requests.length = 0;
  await recover(runtime, '', () => {});
  expect(runtime.lake.requests).toHaveLength(3);
});

test('a batch goes on when another instance has taken the same step first', async () => {
  const { runtime } = setUp();
  const id = await deliver(runtime, 'a.csv', 'a\n1\n');
  const both = await Promise.all([step(runtime, id), step(runtime, id)]);
  expect(both).toEqual([{ done: false }, { done: false }]);
  expect((await logOf(runtime.lake, id)).step).toBe(1);
});

test('uploads are looked for each minute while a URL works, then hourly, then no more', async () => {
  const { runtime, upload } = setUp();
  const { batch } = await upload();
  await renewUpload(runtime, await readTicket(runtime.lake, { stream: STREAM, id: batch }));
  const inAMinute = (at: Date) => Math.round((+at - Date.now()) / MINUTE_MS);
  expect(runtime.startJob.mock.calls.map(([kind, , at]) => [kind, inAMinute(at)])).toEqual([
    ['uploads', 1],
    ['uploads', 1],
  ]);
  const waits = [];
  for (const hours of [0, 1.9, 2.1, 27, 28]) {
    runtime.clock.ahead = hours * HOUR_MS;
    waits.push((await sweepUploads(runtime, STREAM)).waitMs);
  }
  expect(waits).toEqual([MINUTE_MS, MINUTE_MS, HOUR_MS, HOUR_MS, undefined]);
  expect((await logOf(runtime.lake, batch)).error?.code).toBe('upload_expired');
});
