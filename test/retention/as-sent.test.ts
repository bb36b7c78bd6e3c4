import { createHmac } from 'node:crypto';
import { brotliCompressSync, gunzipSync, gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import * as sent from '../../src/consumers/retention/erasure/as-sent.ts';
import { readErasure, startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { containerOf } from '../../src/formats/avro/framing.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { ingestEvents } from '../../src/pipeline/events/land.ts';
import { ingest } from '../../src/pipeline/pipeline.ts';
import { quarantinePayload } from '../../src/pipeline/quarantine/keep.ts';
import { replay } from '../../src/pipeline/quarantine/replay.ts';
import { selectEntries } from '../../src/pipeline/quarantine/select.ts';
import { redactorOf, unsealed } from '../../src/pipeline/redaction/index.ts';
import { decide } from '../../src/sources/batches/corrections/decide.ts';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { batchIdOf, startCopy } from '../../src/sources/uploads/copy.ts';
import { landFile } from '../../src/sources/uploads/land.ts';
import { UNKNOWN_TYPE } from '../../src/sources/webhooks/identify.ts';
import { deliveryIn, entryOf } from '../../src/sources/webhooks/spool/entry.ts';
import {
  finish,
  liveRecords,
  logOf,
  outputOf,
  rejectedOf,
  STREAM,
  step,
} from '../support/batches.ts';
import { fresh, runErasure } from './support.ts';

const ADA = 'ada@example.com';
const SCOPE = { background: () => {} };
const SENSITIVE = { sensitive: { secret: 'PEPPER', hash: ['/phone'] } };
const PHASES = {
  spool: sent.eraseInSpool,
  quarantine: sent.eraseInQuarantine,
  landing: sent.eraseInLanding,
  samples: sent.eraseInSamples,
};

const lakeWith = (settings = {}) => ({ ...fresh(settings), env: { PEPPER: 'set' } });
const configured = (runtime, settings, more = {}) => ({
  ...runtime,
  config: configSchema.parse({ streams: { [STREAM]: settings }, ...more }),
});
const start = (runtime, options = {}) =>
  startErasure(runtime, {
    ...{ stream: STREAM, by: 'test', dryRun: false, where: { '/email': ADA } },
    ...options,
  });

/** One look through these phases alone. With `twice`, each step's first result is lost. */
async function look(runtime, { twice = false, ...options } = {}) {
  let record = { ...(await start(runtime, options)), phase: 'spool', steps: 0 };
  while (record.phase in PHASES) {
    if (twice) await PHASES[record.phase](runtime, record);
    const change = await PHASES[record.phase](runtime, record);
    if (change === undefined) return { ...record, waits: true };
    record = JSON.parse(
      JSON.stringify({ ...record, place: {}, ...change, steps: record.steps + 1 })
    );
    expect(JSON.stringify({ ...record, place: undefined })).not.toMatch(/\bada\b/);
  }
  return record;
}

function textOf(runtime, path: string) {
  const blob = runtime.lake.blobs.get(path);
  const bytes = blob.metadata.sealed
    ? unsealed(runtime, { ...blob, bytes: blob.bytes.slice() })
    : blob.bytes;
  return String(bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : Buffer.from(bytes));
}

/** Outside `raw/`, which other phases see to. */
const holders = (runtime, text = ADA) =>
  [...runtime.lake.blobs.values()]
    .filter(({ path }) => !path.startsWith('raw/'))
    .filter(({ path, metadata }) =>
      (textOf(runtime, path) + JSON.stringify(metadata)).includes(text)
    )
    .map(({ path }) => path);

const receive = (runtime, name: string, content, more = {}) =>
  landFile(runtime, { stream: STREAM, name, sender: 'vendor', ...more }, [Buffer.from(content)]);
const send = async (runtime, name: string, content, more = {}) =>
  finish(runtime, (await receive(runtime, name, content, more)).id);
const recordsOf = async (runtime, batch) =>
  (await outputOf(runtime.lake, batch))
    .split('\n')
    .flatMap((line) => (line ? JSON.parse(line) : []));

async function restored(runtime, { id }) {
  const logged = () => logOf(runtime.lake, id);
  await finish(runtime, (await withdraw(runtime, await logged(), { sender: '' })).id);
  return finish(runtime, (await restore(runtime, await logged(), '', undefined)).id);
}

const PEOPLE = [
  { email: 'bo@example.com', n: 'Bö' },
  { email: ADA, n: 'Zq7' },
  { email: 'cy@example.com', n: ADA },
];
const NDJSON = PEOPLE.map((each) => `${JSON.stringify(each)}\n`).join('');
const CSV = `email,n\r\n${PEOPLE.map(({ email, n }) => `${email},${n}\r\n`).join('')}`;
const YAML = PEOPLE.map(({ email, n }) => `---\nemail: ${email}\nn: ${n}\n`).join('');
const avroText = (text) =>
  Buffer.concat([Buffer.of(2 * Buffer.byteLength(text)), Buffer.from(text)]);
const fields = ['email', 'n'].map((name) => ({ name, type: 'string' }));
const AVRO = containerOf(
  { sync: 'ab'.repeat(16), schema: JSON.stringify({ type: 'record', name: 'p', fields }) },
  PEOPLE.map(({ email, n }) => Buffer.concat([avroText(email), avroText(n)]))
);

describe("a batch's file", () => {
  test.each([
    ['a.ndjson', NDJSON],
    ['a.ndjson', NDJSON.replaceAll('\n', '\r')],
    ['a.json', JSON.stringify(PEOPLE, null, 2)],
    ['a.csv', CSV],
    ['a.csv', `sep=;\n${CSV.replaceAll(',', ';')}`],
    ['a.tsv', CSV.replaceAll(',', '\t')],
    ['a.csv', Buffer.from(`\ufeff${CSV}`, 'utf16le')],
    ['a.csv', Buffer.from(CSV, 'latin1'), { contentType: 'text/csv; charset=windows-1252' }],
    ['a.csv.gz', gzipSync(CSV)],
    ['a.csv.br', brotliCompressSync(CSV)],
    ['a.json.gz', gzipSync(JSON.stringify(PEOPLE))],
    ['a.zip', zipSync({ 'a.csv': Buffer.from(CSV) })],
    ['a.yaml', YAML],
    ['a.avro', AVRO],
  ])('%s (%#) is restored with the others alone', async (name, content, more = {}) => {
    for (const settings of [{}, SENSITIVE]) {
      const runtime = lakeWith(settings);
      const batch = await send(runtime, name, content, more);
      expect(await recordsOf(runtime, batch)).toEqual(PEOPLE);
      const record = await look(runtime, { twice: true });
      expect(record).toMatchObject({
        rewritten: { paths: [batch.file.path] },
        removed: { count: 0 },
      });
      expect(holders(runtime, 'Zq7')).toEqual([]);
      expect(runtime.lake.blobs.get(batch.file.path).metadata.sealed).toBe(
        settings.sensitive && '1:PEPPER'
      );
      expect((await look(runtime)).hasFound).toBe(false);
      expect(await recordsOf(runtime, await restored(runtime, batch))).toEqual([
        PEOPLE[0],
        PEOPLE[2],
      ]);
    }
  });

  test.each([
    ['a.csv', `Customer,n,k\n${ADA},"Zq7\nZq7",1\nbo,x,\n${ADA},Zq7,\ncy,y,2\ndi,z,3\ned,v,\n`],
    [
      'a.json',
      JSON.stringify(
        [[ADA, 1], ['bo'], [ADA], ['cy', 2], ['di', 3], ['ed']].map(([Customer, k]) => ({
          Customer,
          k,
        }))
      ),
    ],
  ])("%s replays the others' rejected rows, after two erasures", async (name, content) => {
    const mapping = { fields: { email: { from: 'Customer' } } };
    const runtime = lakeWith({ mapping, key: ['k'], maxRejected: '100%' });
    const batch = await send(runtime, name, content);
    const lines = (await rejectedOf(runtime.lake, batch.id)).map(({ line }) => line);
    expect(lines).toHaveLength(3);
    await look(runtime);
    await look(runtime, { where: { '/email': 'cy' } });
    expect([...holders(runtime), ...holders(runtime, 'Zq7')]).toEqual([]);
    const rejected = await rejectedOf(runtime.lake, batch.id);
    expect(rejected.map(({ line }) => line)).toEqual(lines);
    expect(rejected.map(({ text }) => text !== undefined)).toEqual([true, false, true]);
    const lenient = configured(runtime, { mapping });
    const child = await finish(
      lenient,
      (await replayBatch(lenient, await logOf(runtime.lake, batch.id), '')).id
    );
    expect((await recordsOf(runtime, child)).map(({ email }) => email)).toEqual(['bo', 'ed']);
  });

  test("keeps others' rows when the mapping gives a column's name to another", async () => {
    const fields = { customer: { from: 'id' }, id: { from: 'order' } };
    const runtime = lakeWith({ mapping: { fields } });
    const batch = await send(runtime, 'a.csv', 'id,order\n7,1\n3,7\n,7\n');
    const others = (await recordsOf(runtime, batch)).slice(1);
    await runErasure(runtime, (await start(runtime, { where: { '/customer': 7 } })).erasure);
    expect(await recordsOf(runtime, batch)).toEqual(others);
    expect(await recordsOf(runtime, await restored(runtime, batch))).toEqual(others);
  });

  test('keeps the order of dates that only her row showed, and passes its trailer', async () => {
    const mapping = { fields: { day: { type: 'date' } } };
    const runtime = lakeWith({ mapping, csv: { trailer: { label: 'TRL', count: 2 } } });
    const batch = await send(
      runtime,
      'a.csv',
      `email,day\n${ADA},25/03/2020\nbo,01/02/2020\nTRL,2\n`
    );
    await look(runtime);
    expect(await recordsOf(runtime, await restored(runtime, batch))).toEqual([
      { email: 'bo', day: '2020-02-01' },
    ]);
  });

  test.each([
    ['a.json', `[{"email":"${ADA}"},{"email":`],
    ['a.json.gz', gzipSync(Buffer.from(`\ufeff<p>${ADA}</p>`, 'utf16le'))],
  ])('%s, which cannot be read, goes whole, and a dry run says so', async (name, content) => {
    const runtime = lakeWith();
    const { state, file } = await send(runtime, name, content);
    expect(state).toBe('failed');
    expect((await look(runtime, { where: { '/email': 'nobody@example.com' } })).hasFound).toBe(
      false
    );
    const { removed, warnings } = await look(runtime, { dryRun: true });
    expect(removed.paths).toEqual([file.path]);
    expect(warnings).toEqual([
      expect.stringContaining(`${file.path} goes whole. It cannot be read`),
    ]);
    expect(runtime.lake.blobs.has(file.path)).toBe(true);
    await look(runtime);
    expect(runtime.lake.blobs.has(file.path)).toBe(false);
  });

  test.each([
    [{ '/id': 7 }, '7'],
    [{ '/name': 'Christopher' }, '"Christopher"'],
    [{ '/tenant': 'tenant-123456789', '/id': 8 }, '"tenant-123456789"'],
    [{ '/email': 'al@example.com' }, '"jo.al@example.com"'],
    [{ '/email': 'al@example.com' }, '"al@example.com.au"'],
    [{ '/phone': '030123456789' }, '0.030123456789'],
  ])("keeps others' unreadable text that resembles %j, and names it", async (where, value) => {
    const runtime = lakeWith({ maxRejected: '100%' });
    const broken = `{"id":1,"other":${value},"x":`;
    const files = [
      (await send(runtime, 'a.json', `[${broken}`)).file.path,
      (await send(runtime, 'b.ndjson', `{"id":2}\n${broken}\n{"id":3}\n`)).file.path,
    ];
    const submission = {
      stream: STREAM,
      id: 'p',
      contentType: 'application/json',
      sender: 'app',
      received: runtime.now(),
    };
    const refusal = new LakegateError('invalid_json', 'It is cut short.');
    await quarantinePayload(runtime, { ...submission, body: Buffer.from(broken) }, refusal, SCOPE);
    const before = holders(runtime, '"x');
    const texts = before.map((path) => textOf(runtime, path));
    const { hasFound, warnings } = await look(runtime, { where });
    expect(hasFound).toBe(false);
    expect(before.map((path) => textOf(runtime, path))).toEqual(texts);
    for (const path of [...files, 'quarantine/']) {
      expect(warnings).toContainEqual(
        expect.stringMatching(`^${path}.* lakegate erase ${STREAM} ID`)
      );
    }
  });

  test('that is damaged stays, with a warning', async () => {
    const runtime = lakeWith();
    const { file } = await send(runtime, 'a.csv.gz', gzipSync(CSV).fill(255, 10));
    const { warnings, hasFound } = await look(runtime);
    expect(warnings).toEqual([expect.stringContaining(`${file.path} stays as it is`)]);
    expect(hasFound).toBe(false);
  });

  test('that is held publishes the others when it is added', async () => {
    const runtime = lakeWith();
    await send(runtime, 'a-2026-01-01.csv', 'email,n\ndi,1\n');
    const held = await send(runtime, 'a-2026-01-01.csv', CSV);
    expect(held.state).toBe('held');
    await look(runtime);
    await decide(runtime, await logOf(runtime.lake, held.id), { action: 'add', by: 'test' });
    expect(await recordsOf(runtime, await finish(runtime, held.id))).toEqual([
      PEOPLE[0],
      PEOPLE[2],
    ]);
  });

  test('is waited for while it is read, and read anew if it is rewritten meanwhile', async () => {
    const runtime = lakeWith();
    const { id } = await receive(runtime, 'a.csv', CSV);
    await step(runtime, id);
    expect(await look(runtime)).toMatchObject({ phase: 'landing', waits: true });
    let record = { ...(await start(runtime)), phase: 'landing', place: { stage: 0 } };
    while (record.phase === 'landing')
      record = { ...record, ...(await sent.eraseInLanding(runtime, record)) };
    expect(await recordsOf(runtime, await finish(runtime, id))).toEqual([PEOPLE[0], PEOPLE[2]]);
  });

  test('that is long, packed and sealed takes several steps, and leaves no working file', async () => {
    const runtime = lakeWith(SENSITIVE);
    const line = (n) => `{"email":"${n % 700 ? n : ADA}","n":"${String(n).repeat(4000)}"}\n`;
    const lines = Array.from({ length: 2100 }, (_, n) => line(n));
    const path = `landing/${STREAM}/files/a.ndjson.gz`;
    const seal = redactorOf(runtime, STREAM).seal;
    const options = { contentType: 'application/octet-stream', metadata: seal.metadata };
    const short = (await look(runtime)).steps;
    await runtime.lake.create(path, seal.close(gzipSync(lines.join(''), { level: 1 })), options);
    expect((await look(runtime)).steps).toBe(short + 3);
    expect(textOf(runtime, path) === lines.map((it, n) => (n % 700 ? it : '\n')).join('')).toBe(
      true
    );
    expect([...runtime.lake.blobs.keys()].filter((it) => it.includes('erasure-work'))).toEqual([]);
  }, 60_000);

  test('keeps the lines of rejected rows across windows', async () => {
    const runtime = lakeWith({ key: ['k'], maxRejected: '100%' });
    const rows = Array.from({ length: 9000 }, (_, n) => ({
      email: n % 7 ? `p${n}` : ADA,
      k: n % 5 ? `${n}` : '',
      note: n % 3 ? 'é'.repeat(20) : `two\r\nlines ${n}`,
    }));
    const csv = `email,k,note\r\n${rows.map(({ email, k, note }) => `${email},${k},"${note}"\r\n`).join('')}`;
    const { id } = await send(runtime, 'a.csv', csv);
    await look(runtime);
    expect(holders(runtime)).toEqual([]);
    const lenient = configured(runtime, {});
    const child = await replayBatch(lenient, await logOf(runtime.lake, id), '');
    expect(await recordsOf(runtime, await finish(lenient, child.id))).toEqual(
      rows.filter(({ email, k }) => email !== ADA && k === '')
    );
  });

  test('in a drop folder goes if it was refused, and is named if it waits', async () => {
    const runtime = lakeWith({ uploads: { maxBytes: 10 } });
    const [refused, waiting] = ['a', 'b'].map((name) => `landing/_drop/${STREAM}/${name}.csv`);
    for (const path of [refused, waiting]) {
      await runtime.lake.create(path, Buffer.from(CSV), { contentType: 'text/csv' });
    }
    const blob = await runtime.lake.head(refused);
    await startCopy(
      runtime,
      { id: batchIdOf(blob), stream: STREAM, name: 'a.csv', sender: 'drop' },
      blob
    );
    expect((await look(runtime)).warnings).toEqual([
      expect.stringContaining(`${refused} goes whole, with 2 records of others`),
      expect.stringContaining(`${waiting} stays as it is`),
    ]);
    expect(holders(runtime)).toEqual([waiting]);
  });

  test("that is sent again is not kept, and its series keeps the others' rows", async () => {
    const runtime = lakeWith();
    const first = await send(runtime, 'a.csv', CSV);
    await look(runtime);
    runtime.started.length = 0;
    expect(await send(runtime, 'b.csv', CSV, { sender: 'other' })).toMatchObject({
      duplicateOf: first.id,
    });
    expect(holders(runtime, 'Zq7')).toEqual([]);
    await finish(
      runtime,
      (await withdraw(runtime, await logOf(runtime.lake, first.id), { sender: '' })).id
    );
    expect(await liveRecords(runtime)).toEqual([PEOPLE[0], PEOPLE[2]]);
  });

  test('that came after the request stays', async () => {
    const runtime = lakeWith();
    runtime.clock.ahead = 3_600_000;
    const { file } = await send(runtime, 'a.csv', CSV);
    runtime.lake.blobs.get(file.path).modified = runtime.now();
    Object.assign(runtime.clock, { ahead: 0, last: 0 });
    expect((await look(runtime)).hasFound).toBe(false);
  });
});

const post = (runtime, id: string, body, contentType: string, more = {}) =>
  ingest(
    runtime,
    { stream: STREAM, id, sender: 'k', body: Buffer.from(body), contentType, ...more },
    SCOPE
  );
const entries = async ({ lake }) =>
  (await selectEntries(lake, { stream: '*', state: 'all', limit: 99 })).items;
const replayAll = async (runtime) =>
  replay(runtime, await entries(runtime), { ...SCOPE, dryRun: false, redeliver: async (it) => it });

describe('quarantine', () => {
  test.each([
    ['application/json', JSON.stringify(PEOPLE)],
    ['application/json5', `// ${ADA}\n${JSON.stringify(PEOPLE)}`],
    ['application/yaml', YAML],
    ['application/x-ndjson', NDJSON],
    ['text/csv', CSV],
    ['application/avro', AVRO],
  ])('replays the others of %s', async (contentType, body) => {
    const strict = lakeWith({ ...SENSITIVE, key: ['k'], mapping: { requests: true } });
    await post(strict, 'a', gzipSync(body), contentType, { contentEncoding: 'gzip' }).catch(
      () => {}
    );
    expect((await look(strict)).rewritten.count).toBe(1);
    expect(holders(strict, 'Zq7')).toEqual([]);
    const [{ status, path }] = await replayAll(configured(strict, {}));
    expect(status).toBe('created');
    expect(textOf(strict, path).match(/Bö|Zq7|cy@/g)).toEqual(['Bö', 'cy@']);
  });

  test('loses an unreadable payload, and its retry stores nothing', async () => {
    const runtime = lakeWith();
    const refuse = (id, body) =>
      expect(post(runtime, id, body, 'application/json')).rejects.toHaveProperty(
        'code',
        'invalid_json'
      );
    await refuse('a', 'email=ada%40example.com&n=Zq7');
    await refuse('b', 'email=nada%40example.com');
    await refuse(ADA, `${ADA} Zq7`);
    expect((await look(runtime)).removed.count).toBe(2);
    await refuse('a', 'email=ada%40example.com&n=Zq7');
    expect(holders(runtime, 'Zq7')).toEqual([]);
    expect((await entries(runtime)).map(({ id }) => id)).toEqual(['b']);
  });

  test("leaves a mixed feed's events of other streams", async () => {
    const runtime = lakeWith();
    const events = ['orders', 'other'].map((type) => ({ type, email: ADA }));
    const kept = { rules: { typeFrom: '/type' }, hasId: false, isExcerpt: false, isRouted: true };
    const feed = { stream: 'vendor/feed', id: 'a', sender: 'k', contentType: 'application/json' };
    const body = Buffer.from(JSON.stringify(events));
    await quarantinePayload(
      runtime,
      { ...feed, body, events: kept },
      new LakegateError('invalid_request', 'No.'),
      SCOPE
    );
    await look(runtime);
    const [{ path }] = await entries(runtime);
    expect(textOf(runtime, path)).toBe(`\n{"email":"${ADA}","type":"other"}\n`);
  });

  test('keeps a record of no known type that only shares her id', async () => {
    const runtime = lakeWith();
    const unknown = { stream: `vendor/${UNKNOWN_TYPE}`, sender: 'hook', lacks: ['type'] };
    const bodies = ['{"id":7,"email":"bo@example.com"}', `{"id":8,"email":"${ADA}"}`];
    for (const [at, text] of bodies.entries()) {
      const sent = { id: `p${at}`, contentType: 'application/json', body: Buffer.from(text) };
      const refusal = new LakegateError('invalid_request', 'No.');
      await quarantinePayload(runtime, { ...unknown, ...sent }, refusal, SCOPE);
    }
    const { warnings } = await look(runtime, { where: [{ '/id': 7 }, { '/email': ADA }] });
    expect(holders(runtime)).toEqual([]);
    const [path] = holders(runtime, 'bo@');
    expect(warnings).toEqual([expect.stringMatching(`^${path} .* erase ${unknown.stream} ID`)]);
  });

  test("keeps rejected events on their lines, with the others' reasons", async () => {
    const runtime = lakeWith({ events: { id: '/id' } });
    const body = Buffer.from(`{"id":1}\n{"email":"${ADA}"}\n{"email":"${ADA}\n{"email":"bo"}\n`);
    const { quarantine } = await ingestEvents(
      runtime,
      { stream: STREAM, sender: 'k', body, contentType: 'application/x-ndjson' },
      SCOPE
    );
    await look(runtime);
    expect(textOf(runtime, quarantine[0])).toBe('\n\n\n{"email":"bo"}\n');
    expect(await entries(runtime)).toMatchObject([{ causes: [{ line: 4 }] }]);
  });
});

test('an original loses her row, and a comment that names her', async () => {
  const runtime = lakeWith();
  const { original } = await post(runtime, 'a', CSV, 'text/csv');
  await post(runtime, 'b', `{email: "bo"} // for Zq7, ${ADA}`, 'application/json5');
  await look(runtime);
  expect(textOf(runtime, original)).toBe(CSV.replace(`${ADA},Zq7\r\n`, ''));
  expect(holders(runtime, 'Zq7')).toEqual([]);
});

test('a page loses her items, and a cursor that repeats her', async () => {
  const pulls = {
    people: { stream: STREAM, url: 'https://example.com/people', records: '/items' },
  };
  const runtime = configured(lakeWith(), {}, { pulls });
  const paths = ['1', '2'].map((name) => `landing/${STREAM}/pages/run/${name}`);
  const options = { contentType: 'application/octet-stream', metadata: { pull: 'people' } };
  for (const [at, next] of ['x', ADA].entries()) {
    await runtime.lake.create(
      paths[at],
      Buffer.from(JSON.stringify({ items: PEOPLE, next })),
      options
    );
  }
  const { warnings } = await look(runtime);
  expect(JSON.parse(textOf(runtime, paths[0]))).toEqual({
    items: [PEOPLE[0], PEOPLE[2]],
    next: 'x',
  });
  expect(JSON.parse(textOf(runtime, paths[1])).next).toBeNull();
  expect(warnings).toEqual([]);
});

test("the spool keeps the others' webhooks and items", async () => {
  const objects = new Map();
  const SPOOL = {
    list: async () => ({ objects: [...objects.values()] }),
    head: async (key) => objects.get(key) ?? null,
    get: async (key) => objects.get(key) ?? null,
    delete: async (key) => objects.delete(key),
    put: async (key, body, { customMetadata }) =>
      objects.set(key, { key, size: body.length, customMetadata, bytes: async () => body.slice() }),
  };
  const runtime = { ...lakeWith(SENSITIVE), env: { SPOOL } };
  const [source, own] = STREAM.split('/');
  for (const [id, type, value] of [
    ['a', own, PEOPLE],
    ['b', undefined, PEOPLE[1]],
    ['c', 'other', PEOPLE[1]],
  ]) {
    const delivery = {
      source,
      type,
      id,
      body: Buffer.from(JSON.stringify(value)),
      received: new Date(),
    };
    const { key, body, metadata } = entryOf(runtime, {
      ...delivery,
      contentType: 'application/json',
    });
    await SPOOL.put(key, body, { customMetadata: metadata });
  }
  await look(runtime);
  const left = {};
  for (const { key, bytes, customMetadata: metadata } of objects.values()) {
    const { id, body } = deliveryIn(runtime, { key, metadata, body: await bytes() });
    left[id] = JSON.parse(String(Buffer.from(body)));
  }
  expect(left).toEqual({ a: [PEOPLE[0], PEOPLE[2]], c: PEOPLE[1] });
});

test('a late sensitive field seals what was sent, so a restoration hashes it once', async () => {
  const before = lakeWith({ key: ['n'], maxRejected: '100%' });
  const batch = await send(before, 'a.csv', `${CSV}${ADA},\n`);
  await post(before, 'a', CSV, 'text/csv');
  await post(before, 'b', `{"email":"${ADA}"`, 'application/json').catch(() => {});
  const sensitive = { secret: 'PEPPER', hash: ['/email'] };
  const runtime = configured(before, { key: ['n'], maxRejected: '100%', sensitive });
  const redacts = { redacts: true };
  expect((await look(runtime, redacts)).rewritten.count).toBe(4);
  expect((await look(runtime, redacts)).hasFound).toBe(false);
  expect(holders(runtime).filter((path) => !runtime.lake.blobs.get(path).metadata.sealed)).toEqual(
    []
  );
  const [first] = await recordsOf(runtime, await restored(runtime, batch));
  expect(first.email).toBe(
    createHmac('sha256', runtime.secret('PEPPER')).update('bo@example.com').digest('hex')
  );
});

test('an erasure that finds something warns of soft delete', async () => {
  const runtime = lakeWith();
  runtime.lake.probeRecovery = async () => ['soft delete'];
  const warningsOf = async () => {
    const named = await start(runtime, { dryRun: true });
    await runErasure(runtime, named.erasure);
    return (await readErasure(runtime.lake, named)).value.warnings;
  };
  expect(await warningsOf()).toEqual([]);
  await send(runtime, 'a.csv', CSV);
  expect(await warningsOf()).toEqual([expect.stringContaining('has soft delete')]);
});

test('a short id costs nobody else a record, wherever the number also stands', async () => {
  const mapping = { requests: true, fields: { day: { type: 'date' } } };
  const runtime = lakeWith({ mapping, maxRejected: '100%' });
  const csv =
    'Report 1\n\nid,qty 1,day\n1,Zq7,2020-02-02\n2,1,2020-02-02\n3,1,never\n1,Zq7,never\n';
  const batch = await send(runtime, 'a.csv', csv);
  const { original, quarantine } = await post(runtime, 'a', csv, 'text/csv');
  const where = { '/id': 1 };
  expect(await look(runtime, { where })).toMatchObject({ removed: { count: 0 } });
  expect(await look(runtime, { where })).toMatchObject({ hasFound: false });
  expect(holders(runtime, 'Zq7')).toEqual([]);
  for (const path of [batch.file.path, original, quarantine]) {
    expect(textOf(runtime, path)).toMatch(/Report 1\n.*3,1,never/s);
  }
  expect((await rejectedOf(runtime.lake, batch.id))[0].text).toBe('3,1,never');
});
