import { expect, it, vi } from 'vitest';
import { openPiece, PIECE_BYTES, PIECE_RECORDS } from '../../src/consumers/records/read.ts';
import { landingOf } from '../../src/stream/event.ts';
import { runtimeOn } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { land, range } from '../tables/support.ts';

async function landed(body: string, type?: string) {
  const runtime = runtimeOn(memoryLake());
  const { path } = await land(runtime, 'a', body, type);
  const blob = await runtime.lake.head(path);
  const read = async (from?) => (await openPiece(runtime.lake, landingOf(blob), from)).read();
  return { runtime, blob, read };
}

const textOf = ({ json }) => Buffer.from(json).toString();

it.each([
  [
    '{ "b": [1, {"c": " \\" \\\\"}], "a": "] [" }',
    undefined,
    ['{"a":"] [","b":[1,{"c":" \\" \\\\"}]}'],
  ],
  ['" "', undefined, ['" "']],
  ['a: NO # note\n', 'application/yaml', ['{"a":"NO"}']],
  ['a: 1\n---\n2\n', 'application/yaml', ['{"a":1}', '2']],
])('gives %j one line a record', async (body, type, lines) => {
  const { records, next } = await (await landed(body, type)).read();
  expect(records.map(textOf)).toEqual(lines);
  expect(next).toBeUndefined();
});

it('reads NDJSON in bounded pieces, and a line that is longer than one', async () => {
  const long = JSON.stringify('é'.repeat(PIECE_BYTES));
  const lines = [...range(25_000).map((n) => `"${'x'.repeat(n % 150)}"`), long, '1'];
  const { read } = await landed(lines.join('\n'), 'application/x-ndjson');
  const all = [];
  for (let piece = await read(); ; piece = await read(piece.next)) {
    expect(piece.records.length).toBeLessThanOrEqual(PIECE_RECORDS);
    all.push(...piece.records);
    if (!piece.next) break;
  }
  expect(all.map(textOf).join()).toBe(lines.join());
  expect(all.every(({ ordinal }, index) => ordinal === index)).toBe(true);
});

it.each([
  ['tiny lines', []],
  ['tiny lines and then long ones', range(12).map(() => `"${'x'.repeat(150_000)}"`)],
])('fetches %s about once', async (_, longLines) => {
  const lines = [...range(400_000).map((n) => String(1_000_000 + n)), ...longLines];
  const { runtime, blob, read } = await landed(lines.join('\n'), 'application/x-ndjson');
  const reads = vi.spyOn(runtime.lake, 'read');
  const texts = [];
  for (let piece = await read(); ; piece = await read(piece.next)) {
    texts.push(piece.records.map(textOf).join());
    if (!piece.next) break;
  }
  expect(texts.join() === lines.join()).toBe(true);
  const fetched = reads.mock.settledResults.reduce((sum, { value }) => sum + value.bytes.length, 0);
  expect(fetched).toBeLessThan(1.15 * blob.size + PIECE_BYTES);
});

it('gives nothing for a payload that was erased, or erased and landed anew', async () => {
  const { runtime, blob, read } = await landed('1');
  await runtime.lake.remove(blob.path);
  expect(await read()).toEqual({ records: [], isGone: true });
  await land(runtime, 'a', '1');
  expect((await read()).records).toEqual([]);
});

it.each([
  ['its bytes', undefined, true],
  ['its bytes, to bad YAML', 'application/yaml', true],
  ['its metadata too', undefined, false],
])('reports a payload when another program has changed %s', async (_, type, keepsMetadata) => {
  const { runtime, blob, read } = await landed('1', type);
  await runtime.lake.replace(blob.path, Buffer.from('[2\n'), keepsMetadata ? blob : {}, blob.etag);
  expect(await read()).toMatchObject({ records: [], unreadable: { path: blob.path } });
});
