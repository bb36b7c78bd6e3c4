import { beforeAll, describe, expect, test } from 'vitest';
import { differingColumns } from '../../src/consumers/reconcile/cells.ts';
import { INVENTORY } from '../../src/consumers/reconcile/inventory.ts';
import { tableFolder } from '../../src/consumers/tables/delta/actions.ts';
import { inLake, writeDataFile } from '../../src/consumers/tables/files.ts';
import { writeParquet } from '../../src/consumers/tables/parquet/write.ts';
import { requestCommit } from '../../src/consumers/tables/requests.ts';
import { commitTable, readTable, schemaOf } from '../../src/consumers/tables/table.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { createJson } from '../../src/lake/json-blob.ts';
import { nextBlobs } from '../../src/lake/pages.ts';
import { run, STREAM } from '../support/batches.ts';
import { deltaRs, hasDeltaRs } from '../support/delta-rs.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { compact, land, liveRows, range, step } from '../tables/support.ts';
import {
  deadLetter,
  deliverUpTo,
  erase,
  fresh,
  journal,
  RAW,
  reconcile,
  retain,
} from './support.ts';

const SETTINGS = {
  supersede: 'same-name',
  deliver: ['hook'],
  retention: { raw: { afterDays: 0 } },
};
const seed = fresh(SETTINGS);
const at = { json: `${RAW}a.json`, yaml: `${RAW}y.yaml`, lines: `${RAW}n.ndjson` };

beforeAll(async () => {
  await land(seed, 'a', '{"v":1}');
  await land(seed, 'y', '# note\nv: 1\n---\nv: 2\n', 'application/yaml');
  await land(seed, 'n', '{"v":1}\n{"v":2}\n{"v":3}\n', 'application/x-ndjson');
  const old = await run(seed, 'a.csv', 'v\n0\n');
  await compact(seed);
  const oldRows = (await liveRows(seed.lake)).filter(({ id }) => id === old.id);
  const { outputs, manifest } = await run(seed, 'a.csv', 'v\n1\n2\n');
  await compact(seed);
  await deliverUpTo(seed.lake, 3);
  const rows = (await liveRows(seed.lake)).filter(({ path }) => path !== outputs[0]);
  const files = [...(await readTable(seed.lake, STREAM)).snapshot.files.values()];
  const file = tableFolder(STREAM) + files.find(({ stats }) => stats.includes(at.json)).path;
  Object.assign(at, { part: outputs[0], oldPart: old.outputs[0], manifest, file, rows, oldRows });
});

const copy = () => fresh(SETTINGS, memoryLake(new Map(seed.lake.blobs)));
const put = ({ blobs }, path, change) => blobs.set(path, { ...blobs.get(path), path, ...change });
const edit = (lake, path, from, to, isSigned = false) => {
  const blob = lake.blobs.get(path);
  const bytes = new Uint8Array(Buffer.from(`${Buffer.from(blob.bytes)}`.replace(from, to)));
  const metadata = isSigned ? { ...blob.metadata, digest: digestOf(bytes) } : blob.metadata;
  put(lake, path, { bytes, size: bytes.length, metadata });
};
/** Commits a file of these rows, as a fault of Lakegate's own would. */
async function addRows(lake, rows, remove: string[] = []) {
  const table = await readTable(lake, STREAM);
  const add = [await writeDataFile(lake, STREAM, rows, schemaOf(table))];
  await commitTable(lake, STREAM, table, { operation: 'WRITE', dataChange: true, add, remove });
}
const editRows = (lake, change) =>
  addRows(lake, change(at.rows), [at.file.slice(tableFolder(STREAM).length)]);
const overwrite = (lake, schema, options = {}) => {
  const { bytes } = writeParquet(at.rows, schema, options);
  put(lake, at.file, { bytes, size: bytes.length });
};
const columnV = (keys: string[]) => ({ fields: [{ name: 'v', keys, type: { kind: 'long' } }] });
const middle = ({ path, ordinal }) => path === at.lines && ordinal === 1;

const DAMAGE = {
  'none, with a YAML comment changed': [(lake) => edit(lake, at.yaml, 'note', 'else'), []],
  'a changed payload': [(lake) => edit(lake, at.json, '1', '2'), ['corrupt raw json']],
  'a changed YAML value': [(lake) => edit(lake, at.yaml, '2', '3'), ['corrupt raw yaml']],
  'a changed manifest': [(lake) => edit(lake, at.manifest, '{', ''), ['corrupt raw manifest']],
  'a part changed with its digest': [
    (lake) => edit(lake, at.part, '2', '3', true),
    ['corrupt raw part', 'corrupt query zone part'],
  ],
  'a lost payload': [(lake) => lake.remove(at.json), ['missing raw json']],
  'a lost part': [(lake) => lake.remove(at.part), ['missing raw part']],
  'a lost manifest': [(lake) => lake.remove(at.manifest), ['missing raw manifest']],
  'a lost file': [
    (lake) => lake.remove(at.file),
    ['corrupt query zone file', ...['json', 'yaml', 'lines'].map((n) => `missing query zone ${n}`)],
  ],
  'a copied file': [
    (lake) => addRows(lake, at.rows),
    ['json', 'yaml', 'lines'].map((name) => `doubled query zone ${name}`),
  ],
  'none, with a file that the log does not name': [
    (lake) => writeDataFile(lake, STREAM, at.rows, { fields: [] }),
    [],
  ],
  'a column that a file lacks': [
    (lake) => overwrite(lake, { fields: [] }),
    ['corrupt query zone file'],
  ],
  'a column of nulls': [(lake) => overwrite(lake, columnV(['w'])), ['corrupt query zone file']],
  'wrong dates': [
    (lake) => overwrite(lake, columnV(['v']), { eventTime: '/v' }),
    ['corrupt query zone file'],
  ],
  'a file cut short': [
    (lake) => put(lake, at.file, { size: 100 }),
    ['corrupt query zone file', ...['json', 'yaml', 'lines'].map((n) => `missing query zone ${n}`)],
  ],
  'one row lost': [
    (lake) => editRows(lake, (rows) => rows.filter((row) => !middle(row))),
    ['missing query zone lines'],
  ],
  'one row in place of another': [
    (lake) => editRows(lake, (rows) => rows.map((r) => (middle(r) ? { ...r, ordinal: 0 } : r))),
    ['missing query zone lines', 'doubled query zone lines'],
  ],
  'one row changed': [
    (lake) =>
      editRows(lake, (rows) =>
        rows.map((r) => (middle(r) ? { ...r, json: Buffer.from('{}') } : r))
      ),
    ['corrupt query zone lines'],
  ],
  'a row of no payload': [
    (lake) => editRows(lake, (rows) => [...rows, { ...rows[0], path: 'stray' }]),
    ['unexpected query zone stray'],
  ],
  'superseded rows': [(lake) => addRows(lake, at.oldRows), ['unexpected query zone oldPart']],
  'a dead letter': [(lake) => deadLetter(lake, 2, 0), ['undelivered deliveries json']],
};

const namesOf = ({ findings }) =>
  findings
    .map(({ kind, where, subject }) => {
      const name = Object.keys(at).find((key) => at[key] === subject);
      return `${kind} ${where} ${name ?? subject}`;
    })
    .sort();

test.each(Object.entries(DAMAGE))('finds %s', async (_, [damage, expected]) => {
  const runtime = copy();
  await damage(runtime.lake);
  expect(namesOf(await reconcile(runtime))).toEqual(expected.toSorted());
});

test('adopts a payload that the journal never heard of, once', async () => {
  const runtime = copy();
  await runtime.journal.flush(STREAM);
  const path = `${RAW}b.json`;
  await put(runtime.lake, path, { ...runtime.lake.blobs.get(at.json), path });
  expect(await reconcile(runtime)).toMatchObject({ findings: [], adopted: 1 });
  expect(await reconcile(runtime)).toMatchObject({ findings: [], adopted: 0 });
  await compact(runtime);
  expect(await reconcile(runtime)).toMatchObject({ findings: [], notYetDue: { compaction: 0 } });
});

test('finds rows lost after retention, and rows that come back after an erasure', async () => {
  const runtime = copy();
  await retain(runtime);
  await erase(runtime, 'a');
  expect(namesOf(await reconcile(runtime))).toEqual([]);
  const { files } = (await readTable(runtime.lake, STREAM)).snapshot;
  const rows = [...(await liveRows(runtime.lake)), at.rows.find(({ id }) => id === 'a')];
  await addRows(
    runtime.lake,
    rows.filter((row) => !middle(row)),
    [...files.keys()]
  );
  const expected = ['missing query zone lines', 'unexpected query zone json'];
  expect(namesOf(await reconcile(runtime))).toEqual(expected);
});

test('what is not yet due is no fault', async () => {
  const runtime = copy();
  await land(runtime, 'journalled', '{}');
  await journal(runtime);
  await land(runtime, 'new', '{}');
  const notYetDue = { journal: 0, compaction: 2, deliveries: 2 };
  expect(await reconcile(runtime)).toMatchObject({ findings: [], notYetDue });
});

test.each(['raw', 'files', 'zone', 'journal', 'erasures'])(
  'nor is work done before %s is read',
  async (when) => {
    const runtime = copy();
    let isDone = false;
    const report = await reconcile(runtime, async (section) => {
      if (section !== when || isDone) return;
      isDone = true;
      await land(runtime, 'new', '{}');
      await run(runtime, 'a.csv', 'v\n9\n');
      await compact(runtime);
      await erase(runtime, 'y');
      await retain(runtime);
    });
    expect(report.findings).toEqual([]);
  }
);

describe('typed columns', () => {
  async function grown() {
    const runtime = fresh();
    const records = [
      { at: '2025-03-04T05:06:07.123456Z', price: 1.25, who: { name: 'Ann' }, tags: [1, 2] },
      { at: 'never', price: -3, who: { name: 'Bo', age: 7 }, tags: [], flag: true },
    ];
    for (const [n, record] of records.entries()) {
      await land(runtime, `${n}`, JSON.stringify(record));
      await compact(runtime);
    }
    return runtime;
  }

  test('are no fault where an older file lacks those that came later', async () => {
    expect(await reconcile(await grown())).toMatchObject({ findings: [], uncompared: 0 });
  });

  test.skipIf(!hasDeltaRs)(
    "are no fault in another engine's file",
    async () => {
      const runtime = await grown();
      await deltaRs(runtime.lake, STREAM, [{ do: 'optimize' }]);
      expect((await readTable(runtime.lake, STREAM)).snapshot.files.size).toBe(1);
      expect(await reconcile(runtime)).toMatchObject({ findings: [], uncompared: 0 });
    },
    120_000
  );

  test.for([
    ['price', '1.25', '1.250000000000000001'],
    ['at', '123456Z', '123457Z'],
    ['who', 'Ann', 'Amy'],
    ['tags', '[1,2]', '[1]'],
  ])('are named when %s differs from the record, however little', async ([name, from, to]) => {
    const { lake } = await grown();
    const schema = schemaOf(await readTable(lake, STREAM));
    const [row] = await liveRows(lake);
    const json = Buffer.from(`${Buffer.from(row.json)}`.replace(from, to));
    const file = inLake(STREAM, await writeDataFile(lake, STREAM, [{ ...row, json }], schema));
    const { differing } = await differingColumns(lake, file, 0, writeParquet([row], schema).bytes);
    expect(differing).toEqual([name]);
  });

  test('are no fault at any step of a widening and a correction', async () => {
    const runtime = copy();
    await land(runtime, 'wide', '{"v":0.5}');
    await run(runtime, 'a.csv', 'v\n7\n');
    await requestCommit(runtime, STREAM);
    do expect((await reconcile(runtime)).findings).toEqual([]);
    while (await step(runtime));
    expect(await reconcile(runtime)).toMatchObject({ findings: [], notYetDue: { compaction: 0 } });
  });
});

test('a table that another engine has changed is a fault, and no file outside it is read', async () => {
  const runtime = copy();
  const { version } = (await readTable(runtime.lake, STREAM)).snapshot;
  const next = `${tableFolder(STREAM)}_delta_log/${`${version + 1}`.padStart(20, '0')}.json`;
  await createJson(runtime.lake, next, {
    protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures: ['unheardOf'] },
  });
  expect(namesOf(await reconcile(runtime))).toEqual([`corrupt query zone ${tableFolder(STREAM)}`]);
  await expect(INVENTORY.zone(runtime, STREAM, `0 ${at.json}`)).rejects.toThrow(
    'a file of the table'
  );
});

test('pages that are cut by size miss no blob, though others go meanwhile', async () => {
  const lake = memoryLake();
  const paths = range(30).map((n) => `p/${100 + n}`);
  for (const path of paths) await lake.create(path, new Uint8Array(10), { contentType: '' });
  const seen: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await nextBlobs((from) => lake.list('p/', { cursor: from, limit: 7 }), cursor, 30);
    expect(page.items.length).toBeLessThanOrEqual(3);
    seen.push(...page.items.map(({ path }) => path));
    await lake.remove(seen.at(seen.length % 2 ? -1 : -2));
    cursor = page.cursor;
  } while (cursor);
  expect([...new Set(seen)]).toEqual(paths);
});
