import { gzipSync } from 'node:zlib';
import { describe, expect, test, vi } from 'vitest';
import {
  addSuppression,
  liftSubjects,
  liftSuppression,
  suppressionsPage,
} from '../../src/consumers/retention/suppression/store.ts';
import { ingestEvents } from '../../src/pipeline/events/land.ts';
import { ingest } from '../../src/pipeline/pipeline.ts';
import { replay } from '../../src/pipeline/quarantine/replay.ts';
import { selectEntries } from '../../src/pipeline/quarantine/select.ts';
import { hashWith } from '../../src/pipeline/redaction/rewrite.ts';
import { LIST_PATH } from '../../src/pipeline/suppression/list.ts';
import { NoticeBoard } from '../../src/pipeline/suppression/notice.ts';
import { APPLIES_WITHIN_MS, Suppressions } from '../../src/pipeline/suppression/suppressions.ts';
import { outputOf, rejectedOf, run, STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { fresh, holdersOf } from './support.ts';

const ADA = 'ada@example.com';
const [JSON_TYPE, NDJSON, CSV, YAML] = [
  'application/json',
  'application/x-ndjson',
  'text/csv',
  'application/yaml',
];
const ada = JSON.stringify({ id: 1, email: ADA });
const bob = JSON.stringify({ id: 2, email: 'bob@example.com' });
const scope = { background: () => {} };

function isolate(settings = {}, lake?) {
  const runtime = fresh(settings, lake);
  const counted: number[] = [];
  const meter = { count: (...args) => counted.push(args[5]) };
  const env = { PII: '-' };
  return Object.assign(runtime, {
    suppressions: new Suppressions(runtime.lake),
    meter,
    counted,
    env,
  });
}

async function suppressing(settings = {}, more = {}) {
  const runtime = isolate(settings);
  const request = { streams: 'vendor/*', subjects: [{ '/email': [ADA] }], by: 'test', ...more };
  return Object.assign(runtime, { suppression: await addSuppression(runtime, request) });
}

const send = (runtime, contentType: string, text, more = {}) =>
  ingest(
    runtime,
    { stream: STREAM, id: 'one', sender: 'test', body: Buffer.from(text), contentType, ...more },
    scope
  ).catch((error) =>
    error.code ? { status: error.code, ...error.details } : Promise.reject(error)
  );

const textOf = async ({ lake }, path) => `${Buffer.from((await lake.read(path)).bytes)}`;
const traces = ({ lake }) => holdersOf(lake, 'ada@');

describe('a payload', () => {
  test.each([
    ['JSON', JSON_TYPE, ada],
    ['another letter case', JSON_TYPE, '{"E-Mail":" Ada@Example.com"}'],
    ['JSON5', 'application/json5', `{email: '${ADA}'} // hers`],
    ['YAML', YAML, `email: ${ADA}\n`],
    ['a table', CSV, `id,email\n1,${ADA}\n`],
  ])('that is all hers stores nothing: %s', async (_, type, text) => {
    const runtime = await suppressing();
    const receipt = await send(runtime, type, text, { stream: 'vendor/new' });
    expect(receipt).toEqual({ status: 'suppressed', suppressed: 1 });
    expect(await pathsIn(runtime.lake, '')).toEqual(await pathsIn(runtime.lake, 'system/suppr'));
    expect(runtime.counted).toEqual([1]);
  });

  test.each([
    ['NDJSON', NDJSON, `${ada}\n${bob}\n`],
    ['an array', JSON_TYPE, `[${ada},${bob}]`],
    ['an array on a line', NDJSON, `[${ada},${bob}]\n{bad\n`],
    ['JSON5', 'application/json5', `[${ada}, // ${ADA}\n${bob}]`],
    ['two documents', YAML, `email: ${ADA}\n---\n# not ${ADA}\nemail: bob@example.com\n`],
    ['a table', CSV, gzipSync(`id,email\n1,${ADA}\n2,bob@example.com\n`)],
    ['a broken line', NDJSON, `{"email":"${ADA}",}\n${bob}\n{bad\n`],
    ['a broken row', CSV, `id,email\n2,bob@example.com\n1,${ADA},x\n3,cy@example.com\n`],
  ])("lands the others' records, and its retry is a duplicate: %s", async (_, type, text) => {
    const runtime = await suppressing();
    const receipt = await send(runtime, type, text);
    expect(receipt).toMatchObject({ status: 'created', suppressed: 1 });
    expect(await textOf(runtime, receipt.path)).toContain('bob@');
    if (receipt.original) expect(await textOf(runtime, receipt.original)).toContain('bob@');
    expect(await send(runtime, type, text)).toMatchObject({ status: 'already_exists' });
    expect(await traces(runtime)).toEqual([]);
    await liftSuppression(runtime, runtime.suppression.id, 'test');
    expect(await send(runtime, type, text)).toMatchObject({ status: 'already_exists' });
  });

  test('that is refused is kept without her, or not at all if it cannot be read', async () => {
    const runtime = await suppressing();
    await send(runtime, NDJSON, '{}\n');
    const conflict = await send(runtime, NDJSON, `${ada}\n${bob}\n`);
    expect(conflict).toMatchObject({ status: 'id_conflict', suppressed: 1 });
    expect(await textOf(runtime, conflict.quarantine)).toBe(`${bob}\n`);
    const broken = await send(runtime, JSON_TYPE, gzipSync(`{"email":"${ADA}"`), { id: 'two' });
    expect(broken).toEqual({ status: 'invalid_json', suppressed: 1 });
    const others = await send(runtime, JSON_TYPE, `{"email":"m${ADA}"`, { id: 'two' });
    expect(others.quarantine).toBeDefined();
  });

  test('is known under a mapping, by a hashed field and by a hashed key', async () => {
    const settings = {
      key: 'id',
      mapping: { requests: true, fields: { email: 'Mail', id: { from: 'No', type: 'integer' } } },
      sensitive: { secret: 'PII', hash: ['/email', '/id'] },
    };
    const keys = { stream: STREAM, keys: [hashWith('the value of PII', '7')] };
    const runtime = await suppressing(settings, { keys });
    for (const record of [{ Mail: ADA, No: 'x' }, { No: 7 }, { No: ' 7' }]) {
      const { status } = await send(runtime, JSON_TYPE, JSON.stringify(record));
      expect(status).toBe('suppressed');
    }
    expect((await send(runtime, JSON_TYPE, '{"No":8}')).status).toBe('created');
    const elsewhere = await send(runtime, JSON_TYPE, '{"id":7}', { stream: 'vendor/other' });
    expect(elsewhere.status).toBe('created');
    const without = Object.assign(isolate({}, runtime.lake), { env: {} });
    expect((await send(without, JSON_TYPE, ada)).status).toBe('not_configured');
  });
});

test('events are dropped before they can be rejected, and the others keep their positions', async () => {
  const runtime = await suppressing({ events: { typeFrom: '/type' } });
  const typed = (json: string) => json.replace('{', '{"type":"orders",');
  const lines = [typed(ada), ada, `${ada},`, typed(bob), bob];
  const sent = { stream: STREAM, id: 'r', sender: 'test', contentType: NDJSON };
  const receipt = await ingestEvents(
    runtime,
    { ...sent, body: Buffer.from(lines.join('\n')) },
    scope
  );
  expect(receipt).toMatchObject({ created: 1, suppressed: 3, rejected: [{ line: 5 }] });
  expect(await traces(runtime)).toEqual([]);
});

test("a file's rows are counted, and are in no part or rejected row", async () => {
  const runtime = await suppressing();
  const rows = [`1,${ADA}`, '2,bob@example.com', `3,${ADA},x`, '4,cy@example.com,x', '5,di'];
  const batch = await run(runtime, 'a.csv', `id,email\n${rows.join('\n')}\n6,e\n7,f\n8,g\n`);
  expect(batch.rows).toEqual({ read: 8, accepted: 5, rejected: 1, suppressed: 2 });
  expect(await outputOf(runtime.lake, batch)).not.toContain(ADA);
  expect(await rejectedOf(runtime.lake, batch.id)).toMatchObject([{ line: 5 }]);
  expect(runtime.counted).toEqual([2]);
});

test('an address is found in JSON that a cell holds, and a common value in no text', async () => {
  const runtime = await suppressing({}, { subjects: [{ '/email': [ADA] }, { '/id': ['104217'] }] });
  const suppressor = await runtime.suppressions.of(runtime, STREAM);
  expect(suppressor.mayBeIn(Buffer.from(JSON.stringify({ customer: ada })))).toBe(true);
  expect(suppressor.mayBeIn(Buffer.from('{"id":1,"total":104217,'))).toBe(false);
});

test('a replay drops her, and leaves no entry that has her', async () => {
  const runtime = isolate();
  await send(runtime, JSON_TYPE, ada, { contractVersion: '7' });
  await send(runtime, NDJSON, `${ada}\n${bob}\n`, { contractVersion: '7', id: 'two' });
  await addSuppression(runtime, { streams: '*', subjects: [{ '/email': [ADA] }], by: 'test' });
  const { items } = await selectEntries(runtime.lake, { stream: '*', state: 'all', limit: 9 });
  const outcomes = await replay(runtime, items, { ...scope, dryRun: false });
  expect(outcomes).toMatchObject([{ status: 'suppressed' }, { status: 'created', suppressed: 1 }]);
  expect(await traces(runtime)).toEqual([]);
});

test('people are lifted one by one, and the last takes the keys along', async () => {
  const subjects = [{ '/email': [ADA] }, { '/email': ['bob@example.com'] }];
  const keys = { stream: STREAM, keys: ['9'] };
  const runtime = await suppressing({ key: 'id' }, { subjects, keys });
  const statusOf = async (text: string) =>
    (await send(runtime, JSON_TYPE, text, { id: text })).status;
  const lift = (subject, streams = 'vendor/*') =>
    liftSubjects(runtime, { streams, subjects: [subject], by: 'me' });
  expect((await lift(subjects[0], STREAM)).values).toBe(0);
  expect((await lift({ '/email': ['ADA@example.com'] })).values).toBe(1);
  const statuses = async () => [
    await statusOf(ada),
    await statusOf(bob),
    await statusOf('{"id":9}'),
  ];
  expect(await statuses()).toEqual(['created', 'suppressed', 'suppressed']);
  expect((await lift(subjects[1])).values).toBe(2);
  expect(await statuses()).toEqual(['already_exists', 'created', 'created']);
  expect((await suppressionsPage(runtime.lake)).items).toMatchObject([{ lifted: { by: 'me' } }]);
});

test('100,000 subjects take 32 bytes each, and one more is added among them', async () => {
  const subjects = Array.from({ length: 100_000 }, (_, n) => ({ '/email': [`p${n}@example.com`] }));
  const runtime = await suppressing({}, { subjects });
  await addSuppression(runtime, { streams: 'vendor/*', subjects: [{ '/email': [ADA] }], by: 'me' });
  expect((await runtime.lake.head(LIST_PATH)).size).toBeLessThan(3_201_000);
  const lines = Array.from({ length: 200 }, (_, n) => `{"email":"p${n * 1000}@example.com"}\n`);
  const receipt = await send(runtime, NDJSON, lines.join('') + ada);
  expect(receipt).toMatchObject({ accepted: 100, suppressed: 101 });
}, 30_000);

test('another isolate applies the list in time, and other streams never ask the lake', async () => {
  const writer = isolate();
  const kv = new Map();
  const board = new NoticeBoard({ get: (key) => kv.get(key), put: (...pair) => kv.set(...pair) });
  const ask = (isChanged: boolean) => board.ask(writer.lake, isChanged);
  writer.suppressions = new Suppressions(writer.lake, ask);
  const read = vi.fn(writer.lake.read);
  const other = new Suppressions({ read }, ask);
  expect(await other.of(writer, STREAM)).toBeUndefined();
  await addSuppression(writer, { streams: STREAM, subjects: [{ '/email': [ADA] }], by: 'test' });
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + APPLIES_WITHIN_MS });
  try {
    expect(await other.of(writer, 'vendor/other')).toBeUndefined();
    expect(read).not.toHaveBeenCalled();
    for (const _ of [1, 2]) expect(await other.of(writer, STREAM)).toBeDefined();
    expect(read).toHaveBeenCalledTimes(1);
  } finally {
    vi.useRealTimers();
  }
});
