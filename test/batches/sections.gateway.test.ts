import { expect, test } from 'vitest';
import { RecordReader } from '../../src/formats/records/reader.ts';
import { LandedFile } from '../../src/sources/batches/landed-file.ts';
import { outputOf, rejectedOf, run, runtimeOn } from '../support/batches.ts';
import { freshLake, pathsIn } from '../support/lake.ts';

async function batchOf(content: string, settings = {}) {
  const { lake } = await freshLake();
  const batch = await run(runtimeOn(lake, settings), 'a.csv', content);
  const [output, rejected] = [await outputOf(lake, batch), await rejectedOf(lake, batch.id)];
  return { ...batch, output, rejected, raw: await pathsIn(lake, 'raw/') };
}

// Megabytes, so that the end is many windows from the header.
const COUNT = 60_000;
const rows = Array.from({ length: COUNT }, (_, n) => `2026-05-01,Shop number ${n},-${n}.50\n`);
const table = `day,payee,amount\n,,[EUR]\n${rows.join('')}`;
const csv = { trailer: { label: 'TRAILER', count: 2 } };

test('units are skipped, and a trailer that no setting names is rejected', async () => {
  const batch = await batchOf(`${table}TRAILER,${COUNT},-1.00\n`);
  expect(batch.rows).toEqual({ read: COUNT + 1, accepted: COUNT, rejected: 1 });
  expect(batch.rejected).toMatchObject([{ line: COUNT + 3, code: 'csv_trailer_row' }]);
});

test('a trailer that agrees is no row', async () => {
  const batch = await batchOf(`${table}TRAILER,${COUNT},-1.00\n`, { csv });
  expect(batch).toMatchObject({ state: 'done', rows: { read: COUNT, accepted: COUNT } });
});

test.each([
  ['counts more rows', `${table}TRAILER,${COUNT + 1},-1.00\n`, { csv }, 'csv_trailer_mismatch'],
  ['lacks its trailer', table, { csv }, 'csv_trailer_mismatch'],
  ['has another table', `${table}\nof,count,sum\nall,3,9\n`, {}, 'csv_several_tables'],
  [
    'has none of the names in the mapping',
    'Nut,Reno\nBolt,Waco\n',
    { mapping: { fields: { city: { default: '' } } } },
    'csv_ambiguous_layout',
  ],
])('a file that %s publishes nothing', async (_, file, settings, code) => {
  expect(await batchOf(file, settings)).toMatchObject({
    state: 'failed',
    error: { code },
    raw: [],
  });
});

test('reading goes on from a checkpoint that 0.1.0 stored', async () => {
  const { lake } = await freshLake();
  const runtime = runtimeOn(lake);
  await lake.create('landing/file', Buffer.from('id,n\n1,2\n3,4\n\n5,6\n'), {
    contentType: 'text/csv',
  });
  const checkpoint = {
    place: { kind: 'plain', offset: 11 },
    given: 11,
    held: 'Myw=',
    start: 5,
    cursor: {
      kind: 'csv',
      plan: {
        format: 1,
        dialect: { delimiter: ',', quote: '"', trim: false },
        width: 2,
        columns: [
          { name: 'id', types: ['string'], empty: 'text' },
          { name: 'n', types: ['string'], empty: 'text' },
        ],
        header: ['id', 'n'],
        headerLine: 1,
        dataStart: 5,
        dataLine: 2,
        notation: {},
        evidence: [{}, {}],
      },
      line: 3,
    },
  };
  const file = await LandedFile.open(runtime, 'landing/file');
  let records = '';
  for (
    const feed = new RecordReader(file, checkpoint as never, {
      maxBytes: Infinity,
      findSchema: async () => undefined,
    });
    !feed.hasEnded;
  ) {
    records += Buffer.from((await feed.next(async () => {}))?.records ?? []);
  }
  file.close();
  expect(records).toBe('{"id":"3","n":"4"}\n{"id":"5","n":"6"}\n');
});
