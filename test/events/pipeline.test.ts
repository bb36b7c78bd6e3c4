import { expect, test } from 'vitest';
import { digestOf } from '../../src/lake/digest.ts';
import { checkReferences } from '../../src/operations/config/references.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { ingestEvents } from '../../src/pipeline/events/land.ts';
import { entryOf } from '../../src/pipeline/quarantine/entry.ts';
import { replay } from '../../src/pipeline/quarantine/replay.ts';
import { eventsIn, withoutEvents } from '../../src/stream/events/segment.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { idsLanded, landed, ndjson, numbered } from './support.ts';

const scope = { background: () => {} };

function streamWith(settings: object) {
  const lake = memoryLake();
  const runtime = runtimeOn(lake, settings);
  runtime.secret = () => 'a secret of at least thirty-two characters';
  const send = (body: unknown[] | Uint8Array, more = {}) => {
    const bytes = Array.isArray(body) ? Buffer.from(ndjson(body)) : body;
    return ingestEvents(runtime, { stream: STREAM, sender: 'app', body: bytes, ...more }, scope);
  };
  const kept = () => [...lake.blobs.values()].filter(({ path }) => path.startsWith('quarantine/'));
  const replayAll = () =>
    replay(runtime, kept().map(entryOf), { ...scope, dryRun: false, identify: undefined });
  return { lake, runtime, send, kept, replayAll };
}

test('another value under a known id, and an event with no usable id, are kept exactly', async () => {
  const { lake, send, kept } = streamWith({ events: { id: '/id' } });
  await send([{ id: 7, n: 1 }]);
  const good = ndjson([
    { id: '7', n: 2 },
    { id: 8 },
    { id: 8, n: 1 },
    { id: null },
    { id: 'x'.repeat(2000) },
  ]);
  const broken = Buffer.from('{"id":"caf\xe9"}\n', 'latin1');
  const receipt = await send(Buffer.concat([Buffer.from(good), broken]), {
    contentType: 'application/x-ndjson',
  });
  expect(receipt.rejected.map(({ line, code }) => `${line} ${code}`)).toEqual([
    '1 id_conflict',
    '3 id_conflict',
    '4 missing_id',
    '5 invalid_id',
    '6 invalid_utf8',
  ]);
  expect(await idsLanded(lake, STREAM)).toEqual(['7', '8']);
  expect(Buffer.from(kept()[0].bytes)).toEqual(
    Buffer.concat([Buffer.from(good.replace('{"id":8}', '')), broken])
  );
});

test('a position does not depend on blank lines or on an array', async () => {
  const { lake, send } = streamWith({});
  await send(Buffer.from('\n{"a":1}\n\n{"a":1}\n'), { id: 'r' });
  expect(await send(Buffer.from('[{"a":1},\n{"a":1},{"a":1}]'), { id: 'r' })).toMatchObject({
    created: 1,
    duplicates: 2,
  });
  expect(await idsLanded(lake, STREAM)).toEqual(['r:1', 'r:2', 'r:3']);
});

test('an id can be the digest, several fields, or none', async () => {
  const twice = async (id: unknown) => {
    const { lake, send } = streamWith({ events: { id } });
    for (const spelling of ['{"a":1,"b":"x"}', '{"b":"x", "a":1.0}'])
      await send([spelling], { id: 'r' });
    return idsLanded(lake, STREAM);
  };
  expect(await twice('digest')).toEqual([digestOf(Buffer.from('{"a":1,"b":"x"}'))]);
  expect(await twice(['/b', '/a'])).toEqual(['["x","1"]']);
  expect(await twice('none')).toHaveLength(2);
});

test('members that a protocol ignores do not make a retry a conflict', async () => {
  const { send } = streamWith({});
  const rules = { id: '/id', ignore: ['sentAt'] };
  await send([{ id: 1, sentAt: 1, z: { sentAt: 1 } }, 5], {
    rules,
    contentType: 'application/x-ndjson',
  });
  const again = [
    { id: 1, z: { sentAt: 1 } },
    { id: 1, sentAt: 2, z: { sentAt: 2 } },
  ];
  expect(await send(again, { rules })).toMatchObject({ duplicates: 1, rejected: [{ line: 2 }] });
});

test.each([{ hash: ['/email'] }, { drop: ['/email'] }])(
  'an id that is sensitive (%j) tells events apart, and is stored nowhere',
  async (fields) => {
    const sensitive = { secret: 'PEPPER', ...fields };
    const { lake, runtime, send, kept } = streamWith({ events: { id: '/email' }, sensitive });
    const events = [{ email: 'ada@example.com' }, { email: 'bob@example.com' }];
    expect(await send(events)).toMatchObject({ created: 2 });
    runtime.secret = () => 'another secret, also of thirty-two characters';
    const receipt = await send([...events, { ...events[0], n: 1 }], { id: 'ada@example.com' });
    expect(receipt).toMatchObject({ duplicates: 2, rejectedCount: 1 });
    expect(await runtime.events.locate(STREAM, 'bob@example.com')).toMatchObject({ ordinal: 1 });
    const stored = [
      await landed(lake, STREAM),
      kept().map((blob) => [blob, `${Buffer.from(blob.bytes)}`]),
    ];
    expect(JSON.stringify([receipt, stored])).not.toMatch(/example/);
  }
);

test('a body that breaks off lands nothing, and is kept whole', async () => {
  const { lake, send, kept, replayAll } = streamWith({ events: { id: '/id' } });
  const body = Buffer.from(JSON.stringify(numbered(0, 20_000)).slice(0, -5));
  await expect(send(body)).rejects.toMatchObject({ code: 'invalid_json' });
  expect(await landed(lake, STREAM)).toEqual([]);
  expect(body.equals(kept()[0].bytes)).toBe(true);
  expect(await replayAll()).toMatchObject([{ status: 'refused', code: 'invalid_json' }]);
});

test('like events with no id are each kept, and each lands once however often it is replayed', async () => {
  const mapping = { requests: true, fields: { n: { from: 'n', type: 'integer' } } };
  const { lake, runtime, send, kept, replayAll } = streamWith({ events: { id: 'none' }, mapping });
  for (const _ of [1, 2]) expect(await send([{ n: 'x' }])).toMatchObject({ rejectedCount: 1 });
  runtime.config.streams[STREAM].mapping = undefined;
  const entries = kept();
  await replayAll();
  for (const entry of entries) lake.blobs.set(entry.path, entry);
  expect(await replayAll()).toMatchObject(Array(2).fill({ status: 'already_exists' }));
  expect(await landed(lake, STREAM)).toHaveLength(2);
});

test('a segment without some events keeps the places of the others', async () => {
  const { lake, send } = streamWith({ events: { id: '/id' } });
  await send(numbered(0, 3000), { headers: { shop: 'a' } });
  const { bytes } = await lake.read((await landed(lake, STREAM))[0].path);
  const rest = eventsIn(withoutEvents(withoutEvents(bytes, new Set([0])), new Set([2])));
  expect(rest).toEqual(eventsIn(bytes).filter(({ ordinal }) => ordinal !== 0 && ordinal !== 2));
});

test.each([undefined, 'application/json', 'application/x-ndjson'])(
  'a bad first or second line costs no other event, with the type %s',
  async (contentType) => {
    for (const bad of ['{"id":', 'oops', 'panic: at "main', 'a,b']) {
      for (const at of [0, 1]) {
        const { send } = streamWith({ events: { id: '/id' } });
        const receipt = await send(numbered(0, 2).toSpliced(at, 0, bad), { contentType });
        expect(receipt).toMatchObject({ created: 2, rejected: [{ line: at + 1 }] });
      }
    }
    const { send } = streamWith({ events: { id: 'digest' } });
    const spread = '{"id":1,"parts":[\n{"id":2},\n{"id":3}\n]}';
    if (contentType !== 'application/x-ndjson')
      expect(await send([spread], { contentType })).toMatchObject({ created: 1, rejected: [] });
  }
);

test('a sender that gives each request one id is told so, and a replay can land its events', async () => {
  const { lake, runtime, send, replayAll } = streamWith({});
  await send(numbered(0, 1), { id: 'constant' });
  const { rejected } = await send(numbered(1, 1), { id: 'constant' });
  expect(rejected[0].message).toContain('Give each request an id of its own');
  runtime.config.streams[STREAM].events = { id: '/id' };
  await replayAll();
  expect(await idsLanded(lake, STREAM)).toEqual(['constant:1', 'e1']);
});

test("a routed type with no rule for its ids costs no other type's events", async () => {
  const { lake, runtime, send, replayAll } = streamWith({ events: { typeFrom: '/type' } });
  const [known, other] = ['known', 'other'].map((type) => STREAM.replace(/\/.*/, `/${type}`));
  runtime.config.streams[known] = { events: { id: '/id' } };
  const receipt = await send(['known', 'other'].map((type) => ({ id: 'a', type })));
  expect(receipt).toMatchObject({ created: 1, rejected: [{ line: 2, code: 'missing_id' }] });
  runtime.config.streams[other] = { events: { id: '/id' } };
  await replayAll();
  expect(await idsLanded(lake, other)).toEqual(['a']);
});

test('sensitive fields that a feed would pass by are refused in the configuration', () => {
  const parse = (pattern: string) => {
    const sensitive = { secret: 'PEPPER', drop: ['/email'] };
    const streams = { [pattern]: { events: { typeFrom: '/type' }, sensitive } };
    return configSchema.superRefine(checkReferences).safeParse({ streams }).error?.message;
  };
  expect(parse('app/all')).toContain('These events land in other streams');
  expect(parse('app/*')).toBeUndefined();
});
