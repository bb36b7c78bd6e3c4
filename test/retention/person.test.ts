import { expect, test, vi } from 'vitest';
import { historyOf } from '../../src/consumers/history/versions.ts';
import { openPiece, START } from '../../src/consumers/records/read.ts';
import { readErasure, startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { readBatch } from '../../src/sources/batches/log.ts';
import { readManifest, readPart } from '../../src/sources/batches/manifest.ts';
import { landingAt } from '../../src/stream/event.ts';
import { run, STREAM } from '../support/batches.ts';
import { copyOf, rowsInZone } from '../tables/duckdb.ts';
import { compact, land } from '../tables/support.ts';
import { erasureStep, fresh, holdersOf, RAW, reconcile, retain, runErasure } from './support.ts';

const ADA = 'ada@example.com';
const NDJSON = 'application/x-ndjson';
const lines = (...records) => records.map((each) => `${JSON.stringify(each)}\n`).join('');

const withSecrets = (settings = {}, env = {}) =>
  Object.assign(fresh(settings), { env: { ADMIN_KEY: 'set', ...env } });

const start = (runtime, where, dryRun = false) =>
  startErasure(runtime, { stream: STREAM, where, by: 'test', dryRun });

async function erase(runtime, where: object = { '/email': ADA }, dryRun = false) {
  const started = await start(runtime, where, dryRun);
  await runErasure(runtime, started.erasure);
  return (await readErasure(runtime.lake, started)).value;
}

const textAt = async ({ lake }, path) => Buffer.from((await lake.read(path)).bytes).toString();
const outsideAudit = async ({ lake }) =>
  (await copyOf(lake, ''))
    .filter(({ path }) => !path.startsWith('system/audit/'))
    .map(({ path, bytes }) => [path, Buffer.from(bytes).toString('base64')]);
const rowsOf = async ({ lake }) => (await rowsInZone(lake)).map((row) => JSON.stringify(row));

async function landAll(runtime) {
  const [ada, bob] = [{ email: ADA }, { email: 'bob@example.com' }];
  const sent = [
    ['own', JSON.stringify(ada)],
    ['other', JSON.stringify({ email: `m${ADA.replace('@', '.@')}` })],
    ['list', JSON.stringify([bob, { email: ' Ada@Example.com' }])],
    ['lines', lines(ada, bob, { email: ['x@y.z', ADA] }, bob), NDJSON],
    [
      'docs',
      `email: ${ADA}\n---\n# kept\nemail: bob@example.com\n---\nemail: c@d.e # as ${ADA}\n`,
      'application/yaml',
    ],
  ];
  const receipts = [];
  for (const [id, text, type] of sent) receipts.push(await land(runtime, id, text, type));
  return receipts;
}

test('her records leave every kind of payload, and the others keep their places', async () => {
  const runtime = withSecrets();
  await landAll(runtime);
  await compact(runtime);
  const before = await outsideAudit(runtime);
  const dry = await erase(runtime, undefined, true);
  expect(await outsideAudit(runtime)).toEqual(before);
  expect(dry).toMatchObject({ records: 5, zoneRows: 5, look: 1, rewritten: { count: 4 } });
  const others = (await rowsOf(runtime)).filter((row) => !/ada@/i.test(row));

  expect(await erase(runtime)).toMatchObject({ records: 5, zoneRows: 5, look: 2 });
  expect(await holdersOf(runtime.lake, ADA)).toEqual([]);
  expect(await holdersOf(runtime.lake, 'Ada@')).toEqual([]);
  const bob = '{"email":"bob@example.com"}';
  expect(await textAt(runtime, `${RAW}lines.ndjson`)).toBe(`\n${bob}\n\n${bob}\n`);
  expect(JSON.parse(await textAt(runtime, `${RAW}list.json`))).toEqual([JSON.parse(bob)]);
  expect(await textAt(runtime, `${RAW}docs.yaml`)).toContain('# kept\n');
  const rows = await rowsOf(runtime);
  expect(rows).toEqual(expect.arrayContaining(others));
  expect(rows).toHaveLength(others.length + 1);
  expect(await reconcile(runtime)).toMatchObject({ findings: [], deleted: { erasure: 4 } });

  const after = await outsideAudit(runtime);
  for (const { status } of await landAll(runtime)) expect(status).toBe('already_exists');
  expect(await erase(runtime)).toMatchObject({ records: 0, look: 1 });
  expect(await outsideAudit(runtime)).toEqual(after);

  await erase(runtime, { '/email': 'c@d.e' });
  expect(await textAt(runtime, `${RAW}docs.yaml`)).toMatch(/^# Erased documents: 0 2\n# kept\n/);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test('a table that comes to a blob after the erasure gives the others their ordinals', async () => {
  const runtime = withSecrets();
  await landAll(runtime);
  await erase(runtime);
  await compact(runtime);
  expect(await rowsOf(runtime)).toHaveLength(6);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test('a follower that is halfway through a blob goes on at the right record', async () => {
  const runtime = withSecrets();
  const records = Array.from({ length: 10_005 }, (_, n) => ({ email: n % 5000 ? 'x' : ADA, n }));
  await land(runtime, 'long', lines(...records), NDJSON);
  const event = await landingAt(runtime.lake, `${RAW}long.ndjson`);
  const { next } = await (await openPiece(runtime.lake, event, START)).read();
  await erase(runtime);
  const rest = await (await openPiece(runtime.lake, event, next)).read();
  expect(rest.records.map(({ ordinal, json }) => [ordinal, `${Buffer.from(json)}`])).toEqual(
    [10_001, 10_002, 10_003, 10_004].map((n) => [n, `{"email":"x","n":${n}}`])
  );
});

test('every version of her keys goes, also where only the table has them', async () => {
  const runtime = withSecrets({ key: 'id', retention: { raw: { afterDays: 0 } } });
  await land(runtime, 'a', lines({ id: 7, email: ADA }, { id: 8, email: 'bob' }), NDJSON);
  await compact(runtime);
  await retain(runtime);
  await land(runtime, 'b', lines({ id: '7', email: 'new@home' }, { id: 77, email: 'eve' }), NDJSON);
  await compact(runtime);
  expect(await erase(runtime)).toMatchObject({ keys: 1, records: 1, zoneRows: 2 });
  for (const text of [ADA, 'new@home']) expect(await holdersOf(runtime.lake, text)).toEqual([]);
  expect(await rowsOf(runtime)).toHaveLength(2);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test('an erasure by key reads only the blobs and files that may hold it', async () => {
  const runtime = withSecrets({ key: 'id' });
  for (let n = 1; n <= 5; n++) {
    await land(runtime, `p${n}`, lines({ id: `k${n}`, v: `v${n}!` }, { id: `k${n}x` }), NDJSON);
    await compact(runtime);
  }
  await land(runtime, 'list', JSON.stringify([{ id: 'k3', v: 'v3!' }, { id: 'k9' }]));
  await compact(runtime);
  const versions = async (key) => (await historyOf(runtime, STREAM, { key, limit: 9 })).versions;
  expect(await versions('k3')).toHaveLength(1);
  const read = vi.spyOn(runtime.lake, 'read');
  expect(await erase(runtime, { '/id': 'k3' })).toMatchObject({ records: 2, zoneRows: 2 });
  const paths = [...new Set(read.mock.calls.map(([path]) => path))];
  expect(paths.filter((path) => path.startsWith(RAW))).toEqual([
    `${RAW}list.json`,
    `${RAW}p3.ndjson`,
  ]);
  // The two that held it, and those that took their place.
  expect(paths.filter((path) => /part-[^/]*parquet$/.test(path)).length).toBeLessThanOrEqual(4);
  expect(await holdersOf(runtime.lake, 'v3!')).toEqual([]);
  expect(await versions('k3')).toEqual([]);
  expect(await versions('k3x')).toMatchObject([{ line: 2 }]);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test("a field is found in the rows of Debezium's envelope", async () => {
  const runtime = withSecrets({ key: 'id' });
  const bob = { after: { email: 'bob', id: 2 }, op: 'c' };
  const hers = [
    { op: 'c', after: { id: 1, email: ADA } },
    { op: 'd', before: { id: 1 } },
  ];
  await land(runtime, 'a', lines(...hers, bob), NDJSON);
  await erase(runtime);
  expect(await textAt(runtime, `${RAW}a.ndjson`)).toBe(`\n\n${lines(bob)}`);
});

test('the record names no path that holds her, and warns of what cannot be found', async () => {
  const runtime = withSecrets({ sensitive: { secret: 'S', drop: ['/phone'] } });
  await land(runtime, ADA, JSON.stringify({ email: ADA }));
  const record = await erase(runtime, [{ '/email': ADA }, { '/phone': '555-0100' }]);
  expect(JSON.stringify(record)).not.toMatch(/ada\W|555-0100/);
  expect(record.warnings).toEqual([
    expect.stringContaining('does not keep /phone'),
    expect.stringContaining('in the id of a payload'),
  ]);
});

test("a key that stands beside her value in a file's statistics is not hers", async () => {
  const runtime = withSecrets({ key: 'id', retention: { raw: { afterDays: 0 } } });
  await land(runtime, 'a', lines({ id: 1, email: 'bob' }, { id: 2, email: ADA }), NDJSON);
  await compact(runtime);
  await retain(runtime);
  expect(await erase(runtime)).toMatchObject({ keys: 1, zoneRows: 1 });
  expect(await rowsOf(runtime)).toEqual([expect.stringContaining('bob')]);
});

test('subjects are alternatives, and the fields of one must all match', async () => {
  const runtime = withSecrets();
  const kept = [{ name: 'Ada', zip: 2 }, { name: 'ada', zip: 1 }, { id: '007' }, { _id: 7 }];
  await land(
    runtime,
    'a',
    lines({ name: 'Ada', zip: '1' }, { id: '7' }, { ID: 9 }, ...kept),
    NDJSON
  );
  await erase(runtime, [{ '/name': 'Ada', '/zip': 1 }, { '/id': [7, '9'] }]);
  expect(await textAt(runtime, `${RAW}a.ndjson`)).toBe(`\n\n\n${lines(...kept)}`);
});

test('a hashed field is found by its clear value, under an earlier secret too', async () => {
  const sensitive = (secret) => ({ sensitive: { secret, hash: ['/email'] } });
  const first = withSecrets(sensitive('OLD'), { OLD: 'set', NEW: 'set' });
  await land(first, 'a', lines({ email: ADA, v: 'hers' }, { email: 'bob' }), NDJSON);
  const config = configSchema.parse({ streams: { [STREAM]: sensitive('NEW') } });
  const runtime = { ...first, config };
  await land(runtime, 'b', JSON.stringify({ email: 'Ada@example.com', v: 'hers' }));
  await compact(runtime);
  expect(await erase(runtime, { '/email': 'ADA@example.com' })).toMatchObject({ records: 2 });
  expect(await holdersOf(runtime.lake, 'hers')).toEqual([]);
  expect(await rowsOf(runtime)).toHaveLength(1);
});

test('parts are rewritten, superseded ones too, and their files sent again store nothing', async () => {
  const runtime = withSecrets();
  const { lake } = runtime;
  const [one, two] = [1, 2].map((v) => `email,v\n${ADA},${v}\nbob,${v}\n`);
  const first = await run(runtime, 'a.csv', one);
  await compact(runtime);
  const second = await run(runtime, 'a.csv', two, { corrects: first.id });
  await compact(runtime);
  expect(await erase(runtime)).toMatchObject({ records: 2, zoneRows: 1 });
  for (const { id, manifest } of [first, second]) {
    const [part] = (await readManifest(lake, manifest)).parts;
    expect((await lake.head(part.path)).metadata.digest).toBe(part.digest);
    expect(`${Buffer.from(await readPart(lake, part))}`).toMatch(/^\n\{"email":"bob",[^\n]*\n$/);
    expect((await readBatch(lake, id)).erased).toMatchObject({ records: 'some' });
  }
  expect(await run(runtime, 'a.csv', one)).toMatchObject({ duplicateOf: first.id });
  expect(await run(runtime, 'a.csv', two)).toMatchObject({ duplicateOf: second.id });
  await compact(runtime);
  // These two lie where only the tests put files.
  expect(await holdersOf(lake, ADA)).toEqual([first.file.path, second.file.path]);
  expect(await rowsOf(runtime)).toHaveLength(1);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test.each([2, 3, 5])('it ends well when one write in %i breaks a step off', async (period) => {
  const runtime = withSecrets();
  await landAll(runtime);
  await land(runtime, 'more', lines({ email: ADA }, { email: 'bob' }), NDJSON);
  await compact(runtime);
  const started = await start(runtime, { '/email': ADA });
  const injected = Object.assign(new Error('Broken off'), { isInjected: true });
  let writes = 0;
  const replace = async (path, bytes, options, etag) => {
    const fails = ++writes % period === 0 && writes < 60;
    if (fails && writes % 2) throw injected;
    const isReplaced = await runtime.lake.replace(path, bytes, options, etag);
    if (fails) throw injected;
    return isReplaced;
  };
  const lake = new Proxy(runtime.lake, {
    get: (own, name) => (name === 'replace' ? replace : (own[name]?.bind?.(own) ?? own[name])),
  });
  for (let isDone = false; !isDone; ) {
    const step = erasureStep({ ...runtime, lake }, started.erasure);
    isDone = (
      await step.catch((error) => (error.isInjected ? { done: false } : Promise.reject(error)))
    ).done;
    const own = await copyOf(runtime.lake, 'system/');
    expect(
      own.filter(({ path, bytes }) => /eras/.test(path) && Buffer.from(bytes).includes(ADA))
    ).toEqual([]);
  }
  expect(writes).toBeGreaterThan(10);
  expect((await readErasure(runtime.lake, started)).value).toMatchObject({
    records: 6,
    zoneRows: 6,
  });
  expect(await holdersOf(runtime.lake, ADA)).toEqual([]);
  expect(await copyOf(runtime.lake, 'system/erasing/')).toEqual([]);
  expect((await reconcile(runtime)).findings).toEqual([]);
});
