import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { listBatches } from '../../src/sources/batches/log.ts';
import { replayBatch } from '../../src/sources/batches/rejected/replay.ts';
import { zip } from '../formats/archives.ts';
import { workbookOf } from '../formats/xlsx/workbooks.ts';
import {
  deliver,
  finish,
  logOf,
  outputOf,
  rejectedOf,
  run,
  runtimeOn,
  STREAM,
  step,
} from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

type Runtime = ReturnType<typeof runtimeOn>;

/** Runs each of the archive's steps twice at once, and the batches that it starts. */
async function settle(runtime: Runtime, id: string) {
  while (!(await Promise.all([step(runtime, id), step(runtime, id)]))[0].done) {
    for (const other of runtime.started.splice(0)) if (other !== id) await finish(runtime, other);
  }
  return logOf(runtime.lake, id);
}

async function archive(content: Uint8Array, settings = {}, origin = {}) {
  const runtime = runtimeOn(memoryLake(), settings);
  return { runtime, ...(await settle(runtime, await deliver(runtime, 'a.zip', content, origin))) };
}

const countIn = async ({ lake }: Runtime) =>
  (await listBatches(lake, STREAM, { limit: 200 })).items.length;

test.each([
  ['as it is', (bytes: Buffer) => bytes],
  ['in gzip', gzipSync],
])('each file of an archive, %s, becomes one batch', async (_, pack) => {
  const content = zip(
    {
      'in/': '',
      'in/north.csv': 'id,v\n1,a\n',
      '__MACOSX/in/._north.csv': 'x',
      'empty.csv': '',
      'south.ndjson.gz': gzipSync('{"id":2}\n'),
      'west\n.xlsx': await workbookOf([['id'], [3]]),
    },
    { flags: 0x800 }
  );
  const { runtime, id, state, files = [], skipped } = await archive(pack(content));
  expect([state, skipped]).toEqual(['done', ['__MACOSX/in/._north.csv', 'empty.csv']]);
  const batches = await Promise.all(files.map(({ batch }) => logOf(runtime.lake, batch as string)));
  expect(batches).toMatchObject(
    ['in/north.csv', 'south.ndjson.gz', 'west_.xlsx'].map((name) => ({
      name,
      archive: id,
      sender: 'vendor',
    }))
  );
  expect(await Promise.all(batches.map((batch) => outputOf(runtime.lake, batch)))).toEqual([
    '{"id":"1","v":"a"}\n',
    '{"id":2}\n',
    '{"id":3}\n',
  ]);
  expect(await countIn(runtime)).toBe(4);

  const again = await settle(runtime, await deliver(runtime, 'a.zip', content));
  expect(again.files?.map(({ duplicateOf }) => duplicateOf)).toEqual(
    batches.map((batch) => batch.id)
  );
  await expect(withdraw(runtime, again, again)).rejects.toThrow(
    'Withdraw the batches of its files'
  );
});

test('a bad file fails the archive and not the others, and a replay reads only that file', async () => {
  const two = await workbookOf([['id'], [2]], (_, book) => book.addWorksheet('B').addRow(['x']));
  const content = zip(
    {
      'a.csv': 'id,v\nDAMAGED,1\n',
      'b.xlsx': two,
      'c.zip': zip({ a: '1', b: '2' }),
      'd.json': '{}',
    },
    { method: 0 }
  );
  content.write('d', content.indexOf('DAMAGED'));
  const { runtime, id, error, files = [] } = await archive(content);
  expect(error?.code).toBe('archive_incomplete');
  expect(files.map((file) => file.error?.code ?? file.state)).toEqual([
    'invalid_compression',
    'xlsx_unknown_sheet',
    'unsupported_compression',
    'done',
  ]);
  const mended = runtimeOn(runtime.lake, { xlsx: { sheet: 'Orders' } });
  const replay = await replayBatch(mended, await logOf(runtime.lake, id), 'admin');
  const after = (await settle(mended, replay.id)).files ?? [];
  expect(after.map(({ state }) => state)).toEqual(['failed', 'done', 'failed', 'done']);
  expect(after[3]).toEqual(files[3]);
});

test('a file that takes several steps is copied out whole, and sealed on its way', {
  timeout: 120_000,
}, async () => {
  const large = `{"card":"4111-secret","id":1}${' '.repeat(2 ** 19 + 7)}\n`.repeat(130);
  const runtime = runtimeOn(memoryLake(), { sensitive: { secret: 'PII', drop: ['/card'] } });
  const id = await deliver(runtime, 'a.zip', zip({ 'a.ndjson': large, 'b.ndjson': '{"id":2}' }));
  await step(runtime, id);
  await step(runtime, id);
  expect((await logOf(runtime.lake, id)).work).toMatchObject({
    extraction: { place: expect.any(String) },
  });
  const { files = [] } = await settle(runtime, id);
  const batch = await logOf(runtime.lake, files[0].batch as string);
  expect(batch.file).toMatchObject({ size: large.length, path: expect.stringMatching(/sealed$/) });
  expect(await outputOf(runtime.lake, batch)).toBe('{"id":1}\n'.repeat(130));
});

const many = Object.fromEntries(Array.from({ length: 201 }, (_, n) => [`${n}.json`, '{}']));
const pair = { 'a.json': '{}'.padEnd(2000), 'b.json': '{}' };

test.each([
  ['more than 200 files', zip(many), {}, {}],
  ['raise maxContentBytes', zip(pair), { maxContentBytes: 2000 }, {}],
  ['encrypted', zip(pair, { flags: 1 }), {}, {}],
  ['are empty', zip({ a: '', b: '' }), {}, {}],
  ['correction by itself', zip(pair), {}, { corrects: 'earlier' }],
])('an archive is refused whole with "%s"', async (words, content, settings, origin) => {
  const { runtime, error } = await archive(content, settings, origin);
  expect(error?.message).toContain(words);
  expect(await countIn(runtime)).toBe(1);
});

test("a workbook's rejected rows are kept by their numbers, and can be replayed", async () => {
  const runtime = runtimeOn(memoryLake(), { maxRejected: 9 });
  const book = await workbookOf([
    ['item', 'price'],
    ['a\nb', { error: '#N/A' }],
    ['c', 1.5],
    ['Total', 1.5],
  ]);
  const batch = await run(runtime, 'a.xlsx', book);
  expect(await rejectedOf(runtime.lake, batch.id)).toMatchObject([
    { line: 2, code: 'xlsx_error_cell', text: 'a\\nb\t#N/A' },
    { line: 4, code: 'csv_totals_row', text: 'Total\t1.5' },
  ]);
  const keeping = runtimeOn(runtime.lake, { csv: { totals: 'keep' } });
  const replay = await finish(keeping, (await replayBatch(keeping, batch, 'admin')).id);
  expect(await outputOf(runtime.lake, replay)).toBe('{"item":"Total","price":1.5}\n');
});
