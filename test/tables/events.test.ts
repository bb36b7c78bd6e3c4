import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { openPiece } from '../../src/consumers/records/read.ts';
import { inLake } from '../../src/consumers/tables/files.ts';
import { requestRebuild } from '../../src/consumers/tables/requests.ts';
import { restored } from '../../src/consumers/tables/steps/restore.ts';
import { readTable } from '../../src/consumers/tables/table.ts';
import { fresh, reconcile } from '../retention/support.ts';
import { STREAM } from '../support/batches.ts';
import { eventsIn } from '../support/journal.ts';
import { landSegment, numberedEvents } from '../support/segments.ts';
import { compact, finishSteps, liveRows, range } from './support.ts';

test('each event is a row with its own id, time, contract and headers', async () => {
  const runtime = fresh();
  const headers = { topic: 'orders' };
  const { path, digest, runs } = await landSegment(runtime, 1, [
    { events: { a: '{"n":1}', 'é/😀': '{"n":2}' }, contract: 'orders@1' },
    { events: { c: '{"n":3}' }, headers },
  ]);
  await landSegment(runtime, 2, []);
  await compact(runtime);
  const rows = await liveRows(runtime.lake);
  const [first, second] = runs.map(({ received }) => ({ path, digest, received }));
  expect(rows.map(({ json, sequence: _, ...row }) => [`${Buffer.from(json)}`, row])).toEqual([
    ['{"n":1}', { ...first, id: 'a', ordinal: 0, contract: 'orders@1' }],
    ['{"n":2}', { ...first, id: 'é/😀', ordinal: 1, contract: 'orders@1' }],
    ['{"n":3}', { ...second, id: 'c', ordinal: 2, headers }],
  ]);
  expect(await reconcile(runtime)).toMatchObject({ findings: [], checked: { rows: 3 } });
});

test('one commit takes hundreds of small segments', async () => {
  const runtime = fresh();
  for (const n of range(300)) {
    await landSegment(runtime, n + 1, [{ events: numberedEvents(3, `${n}:`) }]);
  }
  await compact(runtime);
  expect((await readTable(runtime.lake, STREAM)).snapshot.files.size).toBe(1);
  expect(new Set((await liveRows(runtime.lake)).map(({ id }) => id)).size).toBe(900);
});

test.each([
  ['compresses well', () => 'x'.repeat(3000)],
  ['takes several requests', () => randomBytes(1500).toString('hex')],
])('a segment that %s claims memory for its inflated size', async (_, text) => {
  const runtime = fresh();
  const events = Object.fromEntries(range(1000).map((n) => [`e${n}`, `"${text()}"`]));
  await landSegment(runtime, 1, [{ events }]);
  const piece = await openPiece(runtime.lake, (await eventsIn(runtime.lake, STREAM))[0]);
  expect(piece.bytes).toBeGreaterThan(3_000_000);
  expect(piece.fetched).toBeLessThanOrEqual(2 ** 20);
  const { records } = await piece.read();
  expect(records.map(({ json }) => `${Buffer.from(json)}`)).toEqual(Object.values(events));
});

test.each([
  ['a changed byte', (bytes) => bytes.with(40, bytes[40] ^ 1)],
  ['a false size', (bytes) => bytes.with(-1, 0xff)],
  ['no bytes', () => new Uint8Array()],
])('a segment with %s is reported, and holds up no other', async (_, damage) => {
  const runtime = fresh();
  const { lake } = runtime;
  const { path } = await landSegment(runtime, 1, [{ events: numberedEvents(2) }]);
  await landSegment(runtime, 2, [{ events: { sound: '{}' } }]);
  const blob = await lake.read(path);
  await lake.replace(path, damage(new Uint8Array(blob.bytes)), blob, blob.etag);
  await compact(runtime);
  expect((await liveRows(lake)).map(({ id }) => id)).toEqual(['sound']);
  expect((await readTable(lake, STREAM)).notes.unreadable.latest).toMatchObject([{ path }]);
  expect((await reconcile(runtime)).findings).toMatchObject([
    { kind: 'missing', where: 'query zone', subject: path },
    { kind: 'corrupt', where: 'raw', subject: path },
  ]);
});

test('a rebuild adds the events that the table has lost, and no others', async () => {
  const runtime = fresh();
  const { lake } = runtime;
  await landSegment(runtime, 1, [{ events: { a: '1' } }, { events: { b: '2' } }]);
  await compact(runtime);
  const [lost] = (await readTable(lake, STREAM)).snapshot.files.values();
  await landSegment(runtime, 2, [{ events: { c: '3' } }, { events: { d: '4' } }]);
  await compact(runtime);
  await lake.remove(inLake(STREAM, lost).path);
  await requestRebuild(runtime, STREAM);
  await finishSteps(runtime);
  expect((await liveRows(lake)).map(({ id }) => id).sort()).toEqual(['a', 'b', 'c', 'd']);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test("a rebuild takes each event's record and facts back from its segment", async () => {
  const runtime = fresh();
  await landSegment(runtime, 1, [{ events: { a: '1' } }, { events: { b: '2', c: '3' } }]);
  await compact(runtime);
  const rows = await liveRows(runtime.lake);
  const altered = rows.slice(1).map((row) => ({ ...row, id: 'other', json: Buffer.from('0') }));
  const mended = await restored(runtime, altered);
  const asText = (row) => ({ ...row, json: `${Buffer.from(row.json)}` });
  expect(mended.map(asText)).toEqual(rows.slice(1).map(asText));
});
