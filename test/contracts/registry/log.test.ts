import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { guidOf } from '../../../src/contracts/registry/guid.ts';
import { files, textPath } from '../../../src/contracts/registry/log/files.ts';
import { restore, snapshotOf } from '../../../src/contracts/registry/log/snapshot.ts';
import { RegistryState } from '../../../src/contracts/registry/log/state.ts';
import { Registry } from '../../../src/contracts/registry/registry.ts';
import { sha256 } from '../../../src/lake/digest.ts';
import { memoryLake } from '../../support/memory-lake.ts';

function isolate(blobs = new Map()) {
  const lake = memoryLake(blobs);
  return { lake, registry: new Registry(lake, undefined) };
}

/** Appends a version without parsing it: these tests are about the log. */
async function add(registry, subject, text) {
  await registry.texts.write(text);
  return registry.log.write('test', (state) => {
    const hash = sha256(text);
    const schema = {
      id: state.lastId + 1,
      type: 'JSON',
      hash,
      bytes: text.length,
      fingerprint: hash.slice(0, 32),
    };
    const version = (state.subjects.get(subject)?.lastVersion ?? 0) + 1;
    return { change: { kind: 'register', subject, version, schema }, result: schema };
  });
}

async function history(count) {
  const { lake, registry } = isolate();
  for (let n = 1; n <= count; n++) await add(registry, `s${n % 500}`, `{"const":${n}}`);
  return lake.blobs;
}

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, n) => make(n)));

function passTime(milliseconds) {
  const now = Date.now();
  if (!vi.isFakeTimers()) vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  vi.setSystemTime(now + milliseconds);
}

afterEach(() => vi.useRealTimers());

describe('a cold isolate', () => {
  test('pays one request for an empty registry, however many payloads arrive at once', async () => {
    const { lake, registry } = isolate();
    lake.latencyMs = 20;
    const found = await times(100, (n) => registry.version(`s${n}`, 'latest'));
    expect(found).toEqual(Array(100).fill(undefined));
    expect(lake.requests).toHaveLength(1);
  });

  test('reads 10,000 versions in four requests, and one text in a fifth', async () => {
    const blobs = await history(10_000);
    const { lake, registry } = isolate(blobs);
    lake.latencyMs = 10;
    const found = await times(50, () => registry.version('s0', 'latest'));
    expect(found[49]).toMatchObject({ id: 10_000, version: 20, text: '{"const":10000}' });
    expect(lake.requests).toEqual([
      files.entryPath(1),
      files.recentPath,
      files.snapshotPath,
      files.entryPath(10_001),
      textPath(sha256('{"const":10000}')),
    ]);
    expect((await registry.log.recent()).allVersions()).toHaveLength(10_000);
    expect(blobs.get(files.snapshotPath).size).toBeLessThan(2 * 2 ** 20);
  });

  test.each([
    ['missing', (blobs, path) => blobs.delete(path)],
    ['damaged', (blobs, path) => blobs.set(path, { bytes: Buffer.from('{"format":1,"seq') })],
  ])('reaches the same state with %s summaries', async (_name, spoil) => {
    const whole = await history(400);
    const expected = snapshotOf(await isolate(whole).registry.log.latest());
    expect(expected.sequence).toBe(400);
    for (const paths of [
      [files.recentPath],
      [files.snapshotPath],
      [files.recentPath, files.snapshotPath],
    ]) {
      const blobs = new Map(whole);
      for (const path of paths) spoil(blobs, path);
      expect(snapshotOf(await isolate(blobs).registry.log.latest())).toEqual(expected);
    }
  });

  test('stays cheap when every change came from another cold isolate', async () => {
    const blobs = new Map();
    for (let n = 1; n <= 400; n++) await add(isolate(blobs).registry, 's', `{"const":${n}}`);
    const { lake, registry } = isolate(blobs);
    expect(await registry.version('s', 'latest')).toMatchObject({ version: 400 });
    expect(lake.requests).toHaveLength(5);
  });

  test.each([
    ['a later format', '{"format":3,"change":{"kind":"mode","subject":null,"mode":null}}'],
    ['an unknown change', '{"format":1,"change":{"kind":"alias"}}'],
    ['no change', '{"format":1}'],
    ['no JSON', ''],
  ])('refuses a log entry with %s', async (_name, entry) => {
    const { registry } = isolate(new Map([[files.entryPath(1), { bytes: Buffer.from(entry) }]]));
    await expect(registry.version('s', 'latest')).rejects.toMatchObject({
      code: 'registry_unreadable',
    });
  });

  test('refuses a text that was changed', async () => {
    const blobs = await history(1);
    blobs.set(textPath(sha256('{"const":1}')), { bytes: Buffer.from('{}') });
    await expect(isolate(blobs).registry.version('s1', 1)).rejects.toMatchObject({
      code: 'registry_unreadable',
    });
  });
});

describe('a warm isolate', () => {
  async function warm() {
    const blobs = await history(2);
    const { lake, registry } = isolate(blobs);
    await registry.version('s1', 'latest');
    lake.requests.length = 0;
    return { lake, registry, other: isolate(blobs).registry };
  }

  test('answers from memory, with or without a contract', async () => {
    const { lake, registry } = await warm();
    for (let n = 0; n < 1000; n++) {
      expect((await registry.version('s1', 'latest')).id).toBe(1);
      expect((await registry.findSchema(1)).text).toBe('{"const":1}');
      expect(await registry.version(`other${n}`, 'latest')).toBeUndefined();
    }
    expect(lake.requests).toEqual([]);
  });

  test('refreshes once in the background after two seconds', async () => {
    const { registry, other } = await warm();
    await add(other, 's1', 'true');
    passTime(2000);
    const work = [];
    const found = await times(20, () => registry.version('s1', 'latest', (job) => work.push(job)));
    expect(found.map(({ version }) => version)).toEqual(Array(20).fill(1));
    expect(work).toHaveLength(1);
    await work[0];
    expect(await registry.version('s1', 'latest')).toMatchObject({ version: 2, text: 'true' });
  });

  test('waits for the log after five seconds', async () => {
    const { registry, other } = await warm();
    await add(other, 'new', 'true');
    passTime(5000);
    expect(await registry.version('new', 'latest', () => {})).toMatchObject({ version: 1 });
  });

  test('never says "no contract" when the log cannot be read', async () => {
    const { lake, registry } = await warm();
    lake.fails = () => true;
    passTime(2500);
    const work = [];
    expect(await registry.version('s1', 1, (job) => work.push(job))).toBeDefined();
    await Promise.all(work);
    passTime(2500);
    await expect(registry.version('new', 'latest')).rejects.toMatchObject({
      code: 'lake_unavailable',
    });
    lake.fails = () => false;
    expect(await registry.version('new', 'latest')).toBeUndefined();
  });

  test('gets past a read whose request was cancelled', async () => {
    const { lake, registry } = await warm();
    const { read } = lake;
    lake.read = () => new Promise(() => {});
    passTime(5000);
    void registry.version('s1', 'latest');
    lake.read = read;
    const waiting = registry.version('s1', 'latest');
    passTime(1000);
    expect(await waiting).toMatchObject({ version: 1 });
  });

  test('finds an id, a GUID and a version that another isolate has just registered', async () => {
    const { registry, other } = await warm();
    expect(await registry.findSchema(3)).toBeUndefined();
    await add(other, 's1', 'true');
    expect(await registry.findSchema(3)).toMatchObject({ text: 'true' });
    const guid = guidOf(await add(other, 's1', 'false'));
    expect(await registry.findSchema(guid.toUpperCase())).toMatchObject({ id: 4 });
    expect(await registry.findSchema(`${guid.slice(0, 24)}000000000000`)).toBeUndefined();
    await add(other, 's1', '{}');
    expect(await registry.version('s1', 4)).toMatchObject({ text: '{}' });
  });

  test('does not pay a request for each unknown id', async () => {
    const { lake, registry } = await warm();
    for (let n = 0; n < 500; n++) {
      expect(await registry.findSchema(100_000 + n)).toBeUndefined();
      expect(await registry.findSchema(`f${crypto.randomUUID().slice(1)}`)).toBeUndefined();
    }
    expect(lake.requests).toEqual([]);
    await times(500, (n) => registry.findSchema(3 + (n % 10)));
    expect(lake.requests.length).toBeLessThanOrEqual(2);
  });

  test('skips ahead when it is far behind', async () => {
    const { lake, registry, other } = await warm();
    for (let n = 0; n < 600; n++) await add(other, 's1', `{"minimum":${n}}`);
    expect((await registry.log.latest()).sequence).toBe(602);
    expect(lake.requests).toHaveLength(6);
  });

  test('holds a bounded amount of text', async () => {
    const { lake, registry, other } = await warm();
    const large = (n) => JSON.stringify({ title: `${n}`.padEnd(2 ** 20) });
    for (let n = 0; n < 12; n++) await add(other, 'large', large(n));
    for (let id = 3; id <= 14; id++) await registry.findSchema(id);
    lake.requests.length = 0;
    await registry.findSchema(14);
    await registry.findSchema(3);
    expect(lake.requests).toEqual([textPath(sha256(large(0)))]);
  });
});

describe('writers', () => {
  test.each([
    [50, 1],
    [5, 10],
  ])('%i isolates with %i registrations each share no id', async (isolates, each) => {
    const blobs = new Map();
    const results = await times(isolates, (a) => {
      const { lake, registry } = isolate(blobs);
      lake.latencyMs = 3;
      return times(each, (b) => add(registry, 's', `{"const":"${a}.${b}"}`));
    });
    const ids = results.flat().map(({ id }) => id);
    expect(ids.sort((a, b) => a - b)).toEqual(Array.from({ length: 50 }, (_, n) => n + 1));
  });

  test('succeed when the summaries cannot be written', async () => {
    const { lake, registry } = isolate();
    lake.fails = (path) => path === files.recentPath;
    await add(registry, 's', 'true');
    expect(await isolate(lake.blobs).registry.version('s', 1)).toMatchObject({ text: 'true' });
  });
});

test('a snapshot taken at any point leads to the same state as the log', () => {
  const subject = fc.constantFrom('a', 'b', '__proto__', 'null');
  const scope = fc.option(subject);
  const change = fc.oneof(
    fc.record({ kind: fc.constant('register'), subject, id: fc.integer({ min: 1, max: 5 }) }),
    fc.record({ kind: fc.constantFrom('delete', 'purge'), subject, versions: fc.subarray([1, 2]) }),
    fc.record({ kind: fc.constant('mode'), subject: scope, mode: fc.constantFrom('IMPORT', null) }),
    fc.record({
      kind: fc.constant('config'),
      subject: scope,
      config: fc.constantFrom({ compatibility: 'FULL' }, null),
    })
  );
  const play = (state, changes) => {
    for (const next of changes) {
      const version = (state.subjects.get(next.subject)?.lastVersion ?? 0) + 1;
      state.apply({ ...next, version, schema: { id: next.id } });
    }
    return state;
  };
  const changes = fc.array(change, { maxLength: 20, size: 'max' });
  fc.assert(
    fc.property(changes, changes, (before, after) => {
      const stored = JSON.stringify(snapshotOf(play(new RegistryState(), before)));
      expect(play(restore(JSON.parse(stored)), after)).toEqual(
        play(new RegistryState(), [...before, ...after])
      );
    }),
    { seed: 3, numRuns: 200 }
  );
});
