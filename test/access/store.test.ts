import { afterEach, describe, expect, test, vi } from 'vitest';
import { sha256 } from '../../src/lake/digest.ts';
import { Authenticator } from '../../src/operations/access/authenticator.ts';
import { ADMIN } from '../../src/operations/access/caller.ts';
import { Keys, MAX_KEYS } from '../../src/operations/access/keys.ts';
import { newSecret } from '../../src/operations/access/secret.ts';
import { KeyLog, REVOCATION_MS } from '../../src/operations/access/store/log.ts';
import { memoryLake } from '../support/memory-lake.ts';

const writer = { name: 'till', streams: ['shop/*'], rights: ['write'] };

function isolate(blobs = new Map()) {
  const lake = memoryLake(blobs);
  const log = new KeyLog(lake);
  const authenticator = new Authenticator('root', log);
  const identify = (key: string, background?) => authenticator.identify(key, background);
  const outcome = (key: string) =>
    identify(key).then(
      ({ name }) => name,
      ({ code }) => code
    );
  return { lake, blobs, keys: new Keys(log, 1000), identify, outcome };
}

/** Moves the clock, and leaves the timers real. */
function skip(milliseconds: number) {
  const now = Date.now.bind(Date);
  const before = vi.isMockFunction(Date.now) ? Date.now.getMockImplementation() : now;
  vi.spyOn(Date, 'now').mockImplementation(() => before() + milliseconds);
}
afterEach(() => vi.restoreAllMocks());

const later = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();
const times = <Item>(count: number, make: () => Item) => Array.from({ length: count }, make);

describe('across isolates', () => {
  test('each new key works at once in a warm isolate, and then costs no request', async () => {
    const here = isolate();
    const there = isolate(here.blobs);
    for (let count = 0; count < 3; count++) {
      const { key } = await here.keys.create(ADMIN, writer);
      expect(await there.outcome(key)).toBe('till');
      there.lake.requests.length = 0;
      await Promise.all(times(100, () => there.identify(key)));
      expect(there.lake.requests).toEqual([]);
    }
  });

  test('revocation holds in the stated time, and sooner under steady traffic', async () => {
    const here = isolate();
    const [idle, busy] = [isolate(here.blobs), isolate(here.blobs)];
    const { id, key } = await here.keys.create(ADMIN, writer);
    await Promise.all([idle.identify(key), busy.identify(key)]);
    await here.keys.revoke(ADMIN, id);
    skip(10_000);
    const work = [];
    await busy.identify(key, (each) => work.push(each));
    await Promise.all(work);
    expect(await busy.outcome(key)).toBe('unauthorized');
    skip(REVOCATION_MS - 10_000);
    expect(await idle.outcome(key)).toBe('unauthorized');
  });

  test('past that time with no lake, only the admin key works, and the lake is spared', async () => {
    const { lake, keys, outcome } = isolate();
    const { key } = await keys.create(ADMIN, writer);
    lake.fails = () => true;
    expect(await outcome(key)).toBe('till');
    skip(REVOCATION_MS);
    lake.requests.length = 0;
    for (let count = 0; count < 50; count++) expect(await outcome(key)).toBe('lake_unavailable');
    expect(lake.requests.length).toBeLessThan(4);
    expect(await outcome('root')).toBe('admin');
    lake.fails = () => false;
    skip(1000);
    expect(await outcome(key)).toBe('till');
  });

  test('racing changes are all kept', async () => {
    const { blobs, keys } = isolate();
    const doomed = await keys.create(ADMIN, writer);
    const made = times(20, () => isolate(blobs).keys.create(ADMIN, writer));
    const rotated = isolate(blobs)
      .keys.rotate(ADMIN, doomed.id, 60)
      .catch(() => doomed);
    await isolate(blobs).keys.revoke(ADMIN, doomed.id);
    const issued = await Promise.all([...made, rotated, doomed]);
    const { outcome } = isolate(blobs);
    expect(await Promise.all(issued.map(({ key }) => outcome(key)))).toEqual([
      ...times(20, () => 'till'),
      'unauthorized',
      'unauthorized',
    ]);
  });

  test('a revoked admin makes no successor in an isolate that has not heard yet', async () => {
    const here = isolate();
    const there = isolate(here.blobs);
    const { id, key } = await here.keys.create(ADMIN, { ...writer, rights: ['admin'] });
    const caller = await there.identify(key);
    await here.keys.revoke(ADMIN, id);
    await expect(there.keys.create(caller, writer)).rejects.toMatchObject({ code: 'unauthorized' });
  });
});

describe('unknown keys', () => {
  test('cost nothing when they cannot be new', async () => {
    const { lake, keys, outcome } = isolate();
    await keys.create(ADMIN, writer);
    lake.requests.length = 0;
    for (const key of ['', 'guess', newSecret(1)]) expect(await outcome(key)).toBe('unauthorized');
    expect(lake.requests).toEqual([]);
  });

  test('share a few requests, in a cold burst or in a row, and delay a new key by a second', async () => {
    const { lake, blobs, outcome } = isolate();
    lake.latencyMs = 20;
    const outcomes = await Promise.all(times(300, () => outcome(newSecret(99))));
    for (let count = 0; count < 300; count++) outcomes.push(await outcome(newSecret(99)));
    expect(new Set(outcomes)).toEqual(new Set(['unauthorized']));
    expect(lake.requests.length).toBeLessThan(6);
    const { key } = await isolate(blobs).keys.create(ADMIN, writer);
    skip(1000);
    expect(await outcome(key)).toBe('till');
  });
});

test('a key and an old secret each end on time', async () => {
  const { keys, outcome } = isolate();
  const old = await keys.create(ADMIN, { ...writer, expiresAt: later(100) });
  const current = await keys.rotate(ADMIN, old.id, 50);
  const both = () => Promise.all([outcome(old.key), outcome(current.key)]);
  expect(await both()).toEqual(['till', 'till']);
  skip(50_000);
  expect(await both()).toEqual(['unauthorized', 'till']);
  skip(50_000);
  expect(await both()).toEqual(['unauthorized', 'unauthorized']);
});

describe('a scoped admin', () => {
  const limits = () => ({ expiresAt: later(100), rateLimit: 50 });

  test.each([
    [{ streams: ['shop/*', 'hr/pay'] }],
    [{ streams: ['shop*/*'] }],
    [{ streams: ['*'] }],
    [{ expiresAt: later(86_400) }],
    [{ rateLimit: 51 }],
  ])('cannot make, see, rotate or revoke a key with %j', async (excess) => {
    const { keys, identify } = isolate();
    const own = { ...writer, ...limits() };
    const admin = await keys.create(ADMIN, { ...own, rights: ['admin'] });
    const caller = await identify(admin.key);
    await expect(keys.create(caller, { ...own, ...excess })).rejects.toMatchObject({
      code: 'forbidden',
    });
    const { id } = await keys.create(ADMIN, { ...own, ...excess });
    expect((await keys.list(caller, 10)).items.map((key) => key.id)).toEqual([admin.id]);
    for (const action of ['get', 'rotate', 'revoke']) {
      await expect(keys[action](caller, id, 0)).rejects.toMatchObject({ code: 'not_found' });
    }
  });

  test('passes its limits on, and cannot outlive an overlap', async () => {
    const { keys, identify } = isolate();
    const own = limits();
    const admin = await keys.create(ADMIN, { ...writer, ...own, rights: ['admin'] });
    const caller = await identify(admin.key);
    expect(await keys.create(caller, writer)).toMatchObject({ ...own, createdBy: admin.id });
    const { previousExpiresAt } = await keys.rotate(ADMIN, admin.id, 10);
    await expect(keys.rotate(caller, admin.id, 0)).rejects.toMatchObject({ code: 'not_found' });
    expect((await keys.create(caller, writer)).expiresAt).toBe(previousExpiresAt);
  });
});

describe('the stored form', () => {
  const blobOf = (value: object) => ({ bytes: Buffer.from(JSON.stringify(value)), metadata: {} });
  const FIRST = 'system/keys/log/000000000001.json';

  test('a full store loads in four requests, lists in pages and takes no more', async () => {
    const secrets = times(MAX_KEYS, () => newSecret(1));
    const stored = secrets.map((secret, id) => ({
      ...writer,
      id: `key_${id}`,
      hash: sha256(secret),
    }));
    const { lake, keys, outcome } = isolate(
      new Map([
        [FIRST, blobOf({ format: 1, change: { kind: 'put', key: stored[0] } })],
        ['system/keys/snapshot.json', blobOf({ format: 1, sequence: MAX_KEYS, keys: stored })],
      ])
    );
    expect(await outcome(secrets.at(-1))).toBe('till');
    expect(lake.requests).toHaveLength(4);
    const first = await keys.list(ADMIN, MAX_KEYS - 1);
    const rest = await keys.list(ADMIN, MAX_KEYS, first.cursor);
    expect(new Set([...first.items, ...rest.items].map(({ id }) => id)).size).toBe(MAX_KEYS);
    expect([rest.items.length, rest.cursor]).toEqual([1, undefined]);
    await expect(keys.create(ADMIN, writer)).rejects.toMatchObject({ code: 'too_many_keys' });
  });

  test('a snapshot keeps revocations and overlaps', async () => {
    const { blobs, keys } = isolate();
    const [revoked, rotated] = [await keys.create(ADMIN, writer), await keys.create(ADMIN, writer)];
    await keys.revoke(ADMIN, revoked.id);
    await keys.rotate(ADMIN, rotated.id, 600);
    for (let count = 0; count < 300; count++) await keys.create(ADMIN, writer);
    const { lake, outcome } = isolate(blobs);
    expect([await outcome(revoked.key), await outcome(rotated.key)]).toEqual([
      'unauthorized',
      'till',
    ]);
    expect(lake.requests).toContain('system/keys/snapshot.json');
  });

  test.each([{ format: 2 }, { format: 1, change: { kind: 'suspend' } }])(
    '%j fails closed',
    async (entry) => {
      const { outcome } = isolate(new Map([[FIRST, blobOf(entry)]]));
      expect(await outcome(newSecret(1))).toBe('keys_unreadable');
    }
  );
});
