import { describe, expect, test } from 'vitest';
import { historyOf } from '../../src/consumers/history/versions.ts';
import { startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { eventsIn, indexOf } from '../../src/stream/events/segment.ts';
import { STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { landSegment, numberedEvents, summarize } from '../support/segments.ts';
import { compact, land, liveRows, range } from '../tables/support.ts';
import {
  DAY,
  erase,
  erasureStep,
  fresh,
  holdersOf,
  reconcile,
  retain,
  runErasure,
} from './support.ts';

const SECRET = 'ada.lovelace';
const REQUESTS = [
  { events: { a: '{"k":1,"v":"one"}', b: `{"k":1,"v":"${SECRET}"}` } },
  { events: { c: '{"k":1,"v":"three"}' } },
];
const RAW_RULE = { retention: { raw: { afterDays: 0 } } };

const idsInTable = async ({ lake }) => (await liveRows(lake)).map(({ id }) => id);
const idsInSegment = async ({ lake }, path) =>
  eventsIn((await lake.read(path)).bytes).map(({ id }) => id);
const start = (runtime, id) =>
  startErasure(runtime, { stream: STREAM, id, by: 'test', dryRun: false });

async function landed(settings = {}) {
  const runtime = fresh(settings);
  const { path } = await landSegment(runtime, 1, REQUESTS);
  await compact(runtime);
  return { runtime, path, lake: runtime.lake };
}

describe('retention', () => {
  test('deletes a segment once the table and a summary have it', async () => {
    const { runtime, lake, path } = await landed(RAW_RULE);
    expect(await retain(runtime)).toMatchObject({
      deleted: [],
      waitsFor: ["the summary of its events' ids"],
    });
    const later = await landSegment(runtime, 2, [{ events: { d: '{}' } }]);
    await summarize(lake, later.path);
    expect(await retain(runtime)).toMatchObject({ deleted: [path], waitsFor: ['compaction'] });
    expect(await pathsIn(lake, 'raw/')).toEqual([later.path]);
    expect(await reconcile(runtime)).toMatchObject({ findings: [], deleted: { retention: 1 } });
  });

  test('deletes a segment that an erasure has rewritten, at its first age', async () => {
    const { runtime, lake, path } = await landed({ retention: { raw: { afterDays: 1 } } });
    await summarize(lake, path);
    expect((await retain(runtime)).deleted).toEqual([]);
    runtime.clock.ahead = 2 * DAY;
    await erase(runtime, 'b');
    expect((await retain(runtime)).deleted).toEqual([path]);
    expect((await reconcile(runtime)).findings).toEqual([]);
  });

  test('of originals leaves segments alone', async () => {
    const { runtime } = await landed({ retention: { originals: { afterDays: 0 } } });
    expect(await retain(runtime)).toMatchObject({ deleted: [], kept: [], waitsFor: [] });
  });
});

describe('erasure of an event', () => {
  test('takes it out of its segment, the table and the history, and leaves the others', async () => {
    const { runtime, lake, path } = await landed({ key: 'k' });
    const versions = async () =>
      (await historyOf(runtime, STREAM, { key: '1', limit: 10 })).versions.map(
        ({ id, line, time }) => [id, line, time]
      );
    const [before, rows] = [await lake.read(path), await liveRows(lake)];
    expect(await versions()).toEqual(rows.map(({ id, received }, n) => [id, n + 1, received]));

    const found = { events: [{ path, ordinal: 1 }], zoneRows: 1, blobs: [] };
    expect(await erase(runtime, 'b', true)).toMatchObject(found);
    expect((await lake.head(path)).etag).toBe(before.etag);
    expect(await erase(runtime, 'b')).toMatchObject(found);

    const after = await lake.read(path);
    expect(eventsIn(after.bytes)).toEqual(eventsIn(before.bytes).toSpliced(1, 1));
    expect(indexOf(after.bytes).fingerprints).toEqual(indexOf(before.bytes).fingerprints);
    const { received, events } = before.metadata;
    expect(after.metadata).toMatchObject({ digest: digestOf(after.bytes), received, events });
    expect(await liveRows(lake)).toEqual(rows.toSpliced(1, 1));
    expect(await versions()).toEqual([
      ['a', 1, rows[0].received],
      ['c', 2, rows[2].received],
    ]);
    expect(await holdersOf(lake, SECRET)).toEqual([]);
    expect(await reconcile(runtime)).toMatchObject({ findings: [], deleted: { erasure: 1 } });
  });

  test('finds it in the table once its segment is deleted', async () => {
    const { runtime, lake, path } = await landed(RAW_RULE);
    await summarize(lake, path);
    await retain(runtime);
    const { erasure } = await start(runtime, 'b');
    while (!(await erasureStep(runtime, erasure)).done) {
      expect((await reconcile(runtime)).findings).toEqual([]);
    }
    expect(await idsInTable(runtime)).toEqual(['a', 'c']);
    expect(await holdersOf(lake, SECRET)).toEqual([]);
    expect(await reconcile(runtime)).toMatchObject({ findings: [], deleted: { erasure: 1 } });
  });

  test('keeps it out of a table that is behind', async () => {
    const runtime = fresh();
    await landSegment(runtime, 1, REQUESTS);
    await erase(runtime, 'b');
    await compact(runtime);
    expect(await idsInTable(runtime)).toEqual(['a', 'c']);
    expect((await reconcile(runtime)).findings).toEqual([]);
  });

  test('takes every landing of the id, over several steps, and a payload with it', async () => {
    const runtime = fresh();
    const paths: string[] = [];
    for (const n of range(520)) {
      const events = n % 510 === 0 ? { twice: `"${SECRET}"` } : numberedEvents(1, `${n}:`);
      paths.push((await landSegment(runtime, n + 1, [{ events }])).path);
    }
    await land(runtime, 'twice', `"${SECRET}"`);
    await compact(runtime);
    const { events, zoneRows } = await erase(runtime, 'twice');
    expect([events.map(({ path }) => path), zoneRows]).toEqual([[paths[0], paths[510]], 3]);
    expect(await holdersOf(runtime.lake, SECRET)).toEqual([]);
    expect(await reconcile(runtime)).toMatchObject({ findings: [], checked: { rows: 518 } });
  });

  test('loses no other erasure of the same segment', async () => {
    const { runtime, lake, path } = await landed();
    const replace = lake.replace;
    lake.replace = async (...write) => {
      if (write[0] === path) {
        lake.replace = replace;
        await erase(runtime, 'c');
      }
      return replace.apply(lake, write);
    };
    await erase(runtime, 'a');
    expect([await idsInSegment(runtime, path), await idsInTable(runtime)]).toEqual([['b'], ['b']]);
    expect(await reconcile(runtime)).toMatchObject({ findings: [], deleted: { erasure: 2 } });
  });

  test('follows it into a segment that was still being written', async () => {
    const { runtime } = await landed();
    const received = runtime.now().toISOString();
    const { erasure } = await start(runtime, 'slow');
    for (const _ of range(6)) await erasureStep(runtime, erasure);
    const { path } = await landSegment(runtime, 2, [{ events: { slow: '1', d: '2' }, received }]);
    await compact(runtime);
    await runErasure(runtime, erasure);
    expect(await idsInSegment(runtime, path)).toEqual(['d']);
    expect((await reconcile(runtime)).findings).toEqual([]);
  });

  test('waits for a damaged segment, which may hold it', async () => {
    const { runtime, lake, path } = await landed();
    const blob = await lake.read(path);
    await lake.replace(path, Buffer.concat([blob.bytes, Buffer.alloc(4)]), blob, blob.etag);
    await expect(erase(runtime, 'b')).rejects.toThrow(`${path} does not match its digest`);
  });
});

describe('reconcile', () => {
  test('finds an erased event that is back in its segment', async () => {
    const { runtime, lake, path } = await landed();
    const before = await lake.read(path);
    await erase(runtime, 'b');
    await lake.replace(path, before.bytes, before, (await lake.head(path)).etag);
    expect((await reconcile(runtime)).findings).toContainEqual({
      ...{ kind: 'unexpected', where: 'raw', subject: path },
      detail: 'It holds an event that was erased.',
    });
  });

  test('finds a segment that is gone', async () => {
    const { runtime, lake, path } = await landed();
    await lake.remove(path);
    expect((await reconcile(runtime)).findings).toMatchObject([
      { kind: 'missing', where: 'raw', subject: path },
    ]);
  });
});
