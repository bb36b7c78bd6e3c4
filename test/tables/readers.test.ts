// An independent reader, on a table that the job has taken through every kind of change.

import { expect, test, vi } from 'vitest';
import { requestRebuild } from '../../src/consumers/tables/requests.ts';
import { tableStatus } from '../../src/consumers/tables/status.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { deltaRs, hasDeltaRs } from '../support/delta-rs.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { erase } from './erasing.ts';
import { commitsOf } from './history.ts';
import { compact, finishSteps, land, range, rowsInRaw, rowsInTable } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});
// Where delta-rs runs in an emulator, each query takes seconds.
vi.setConfig({ testTimeout: 600_000 });

const PREFIX = 'a long start that every name shares, past any cut of a bound ';

/** `amount` widens to a decimal and `reading` on to a double, and later records have more fields. */
function recordOf(n: number) {
  const at = new Date(Date.UTC(2024, 0, 1 + (n % 40), n % 24)).toISOString();
  return {
    k: n,
    amount: n % 17 === 3 ? 'n/a' : n < 30 ? n : n + 0.25,
    reading: n === 70 ? 1e-30 : n,
    at: at.replace('Z', `${String(n % 1000).padStart(3, '0')}Z`),
    name: PREFIX + n,
    ...(n >= 10 && { sender: { login: `user${n % 3}`, ...(n >= 50 && { admin: n % 2 === 0 }) } }),
    ...(n >= 90 && { tags: [`t${n}`, 'all'] }),
  };
}

type Sent = ReturnType<typeof recordOf>;

const cellsOf = ({ k, amount, reading, at, name, sender, tags }: Sent) => ({
  k: BigInt(k),
  amount: typeof amount === 'number' ? amount.toFixed(18) : null,
  ...{ reading, at, name, date: at.slice(0, 10) },
  sender: sender ? { admin: null, ...sender } : null,
  tags: tags ?? null,
  _unfit: typeof amount === 'number' ? null : '["amount"]',
});

const SELECT = 'SELECT k, amount, reading, at, name, date, sender, tags, _unfit FROM t';
const ORIGINS = 'SELECT _path, _ordinal, _digest, _record FROM t';

const FILTERS: [string, (record: Sent) => boolean][] = [
  ['true', () => true],
  ['k >= 118', ({ k }) => k >= 118],
  ['amount = 119.25', ({ amount }) => amount === 119.25],
  ['amount < 2', ({ amount }) => typeof amount === 'number' && amount < 2],
  ['amount IS NULL', ({ amount }) => amount === 'n/a'],
  ['reading > 0 AND reading < 1e-20', ({ k }) => k === 70],
  [`at = TIMESTAMP '${recordOf(119).at}'`, ({ k }) => k === 119],
  [`name = '${PREFIX}99'`, ({ k }) => k === 99],
  ["date = DATE '2024-02-09'", ({ at }) => at.startsWith('2024-02-09')],
  ["sender['admin']", ({ sender }) => sender?.admin === true],
  ["sender['login'] IS NULL", ({ sender }) => sender === undefined],
];

const linesOf = (rows) =>
  rows.map((row) => `${row._path} ${row._ordinal} ${row._digest} ${row._record}`).sort();

test.skipIf(!hasDeltaRs)('delta-rs reads the values of raw/, also through filters', async () => {
  const lake = memoryLake();
  const runtime = runtimeOn(lake, { query: { eventTime: '/at' }, supersede: true });
  const sendBatch = (first: number) =>
    run(
      runtime,
      'a.ndjson',
      range(5)
        .map((n) => `${JSON.stringify(recordOf(first + n))}\n`)
        .join('')
    );
  const superseded = [];
  for (const n of range(120)) {
    await land(runtime, `${n}`, JSON.stringify(recordOf(n)));
    if (n === 5) superseded.push((await sendBatch(20)).id);
    if (n === 60) superseded.push((await sendBatch(200)).id);
    await compact(runtime);
    if (n === 8) await erase(runtime, '7');
    if (n === 20) await deltaRs(lake, STREAM, [{ do: 'optimize' }, { do: 'checkpoint' }]);
  }
  await sendBatch(300);
  await compact(runtime);
  const operations = new Set(commitsOf(lake).map(({ operation }) => operation));
  expect(operations).toEqual(new Set(['PURGE', 'WRITE', 'OPTIMIZE', 'CHANGE COLUMN', 'MERGE']));
  expect(
    [...lake.blobs.keys()].filter((path) => /checkpoint\.parquet$/.test(path)).length
  ).toBeGreaterThan(1);

  const raw = await rowsInRaw(lake, { without: superseded });
  const records = raw
    .map((line): Sent => JSON.parse(line.slice(line.indexOf('{'))))
    .sort((a, b) => a.k - b.k);
  const [origins, ...answers] = await deltaRs(lake, STREAM, [
    ORIGINS,
    ...FILTERS.map(([where]) => `${SELECT} WHERE ${where} ORDER BY k`),
  ]);
  expect(linesOf(origins)).toEqual(raw);
  for (const [index, [where, holds]] of FILTERS.entries()) {
    const expected = records.filter(holds).map(cellsOf);
    expect(expected.length, where).toBeGreaterThan(0);
    expect(answers[index], where).toEqual(expected);
  }
  const unfit = { amount: records.filter(({ amount }) => amount === 'n/a').length };
  expect(await tableStatus(runtime, STREAM)).toMatchObject({ rows: raw.length, unfit });
});

test.skipIf(!hasDeltaRs)("a rebuild undoes delta-rs's DELETE, UPDATE and INSERT", async () => {
  const lake = memoryLake();
  const runtime = runtimeOn(lake);
  for (const n of range(4)) await land(runtime, `${n}`, `{"n":${n}}`);
  await compact(runtime);
  const expected = await rowsInTable(lake);
  lake.blobs.delete(`raw/${STREAM}/0.json`);
  await deltaRs(lake, STREAM, [
    { do: 'delete', where: 'n = 1' },
    { do: 'update', set: { n: '20', _record: `'{"n":20}'` }, where: 'n = 2' },
    { do: 'append', select: 'SELECT * REPLACE (CAST(NULL AS BIGINT) AS _sequence) FROM t' },
  ]);
  await finishSteps(runtime);
  expect((await tableStatus(runtime, STREAM)).state).toBe('stopped');
  await requestRebuild(runtime, STREAM);
  await finishSteps(runtime);
  const [origins, sum] = await deltaRs(lake, STREAM, [ORIGINS, 'SELECT sum(n) AS n FROM t']);
  expect([linesOf(origins), sum]).toEqual([expected, [{ n: 6n }]]);
});
