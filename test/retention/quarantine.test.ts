import { expect, test } from 'vitest';
import { advance as check } from '../../src/consumers/check.ts';
import { auditFolder, auditPage } from '../../src/consumers/retention/audit.ts';
import { advance } from '../../src/consumers/retention/quarantine.ts';
import { ingest } from '../../src/pipeline/pipeline.ts';
import { expiryOf } from '../../src/pipeline/quarantine/expiry.ts';
import { replay } from '../../src/pipeline/quarantine/replay.ts';
import { selectEntries } from '../../src/pipeline/quarantine/select.ts';
import { readCommit } from '../../src/stream/commits.ts';
import { STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { DAY, fresh, retain } from './support.ts';

const background = () => {};
const entries = (runtime) => pathsIn(runtime.lake, 'quarantine/');
const jobOf = (runtime) => expiryOf(runtime.config, STREAM)?.job as string;
const step = (runtime, job = jobOf(runtime)) => advance(runtime, job, background);

function refuse(runtime, id: string, text = '{bad', more = {}) {
  const body = Buffer.from(text);
  const sent = { stream: STREAM, id, sender: 'test', body, contentType: 'application/json' };
  return ingest(runtime, { ...sent, ...more }, { background }).catch(
    (error) => error.details.quarantine
  );
}

/** One entry that a replay has landed, and one that it cannot. */
async function withEntries(quarantine: object) {
  const runtime = fresh({ retention: { quarantine } });
  const landed = await refuse(runtime, 'good', '{}', { contractVersion: '7' });
  const waiting = await refuse(runtime, 'bad');
  const { items } = await selectEntries(runtime.lake, { stream: '*', state: 'all', limit: 9 });
  await replay(runtime, items, { background, dryRun: false, redeliver: async (each) => each });
  return { runtime, landed, waiting };
}

test('replayedAfterDays never deletes the only copy, and then leaves no job', async () => {
  const { runtime, landed, waiting } = await withEntries({ replayedAfterDays: 2 });
  expect(runtime.started).toEqual([jobOf(runtime)]);
  const { waitMs } = await step(runtime);
  expect(waitMs / DAY).toBeCloseTo(2, 2);
  runtime.clock.ahead = 3 * DAY;
  expect(await retain(runtime, true)).toMatchObject({
    deleted: [landed],
    kept: ['It has not been replayed.'],
  });
  expect(await entries(runtime)).toHaveLength(2);
  expect(await step(runtime)).toEqual({ done: true });
  expect(await entries(runtime)).toEqual([waiting]);
});

test('an entry that never landed goes with an audit record and a notice', async () => {
  const runtime = fresh({ retention: { quarantine: { afterDays: 1 }, raw: { afterDays: 9 } } });
  const path = await refuse(runtime, 'bad');
  await refuse(runtime, 'worse');
  expect(runtime.started).toHaveLength(1);
  expect((await retain(runtime)).deleted).toEqual([]);
  runtime.clock.ahead = 2 * DAY;
  expect((await retain(runtime)).deleted).toHaveLength(2);
  expect(await entries(runtime)).toEqual([]);
  const { items } = await auditPage(runtime.lake, auditFolder(STREAM, 'retention'), undefined);
  const { neverLanded } = items[0].blobs[0];
  expect(items).toMatchObject([{ rule: 'quarantine', by: 'test', blobs: [{ path }, {}] }]);
  expect((await readCommit(runtime.lake, STREAM, 1))?.events).toMatchObject([
    { kind: 'quarantine.expired', data: { entries: 2, codes: { [neverLanded]: 2 } } },
  ]);
});

test('the schedule goes through many pages, and leaves what is no entry', async () => {
  const runtime = fresh({ retention: { quarantine: { afterDays: 0 } } });
  for (let id = 0; id < 520; id++) await refuse(runtime, `id${id}`);
  const other = `quarantine/${STREAM}/notes.txt`;
  await runtime.lake.create(other, Buffer.from('mine'), { contentType: 'text/plain' });
  while (!(await step(runtime)).done);
  expect(await entries(runtime)).toEqual([other]);
  expect(await pathsIn(runtime.lake, 'system/retention/')).toEqual([]);
});

test('the daily check starts a new rule, and a rule that is off or replaced deletes nothing', async () => {
  const plain = fresh();
  await refuse(plain, 'bad');
  expect(plain.started).toEqual([]);
  const rule = { quarantine: { afterDays: 0 } };
  const on = fresh({ retention: rule }, plain.lake);
  await check(on, '', background);
  for (const id of on.started) if (id.startsWith('["quarantine/')) await check(on, id, background);
  expect(on.started).toContain(jobOf(on));
  for (const retention of [{ ...rule, enabled: false }, { quarantine: { afterDays: 5 } }]) {
    expect(await step(fresh({ retention }, plain.lake), jobOf(on))).toEqual({ done: true });
  }
  expect(await entries(on)).toHaveLength(1);
  expect(() => fresh({ retention: { quarantine: {} } })).toThrow('replayedAfterDays');
});
