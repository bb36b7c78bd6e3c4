import { beforeAll, expect, test } from 'vitest';
import { readRows } from '../../src/consumers/query/parquet/read.ts';
import { writeParquet } from '../../src/consumers/query/parquet/write.ts';
import { nextBlobs } from '../../src/consumers/reconcile/paging.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { compact, land, range } from '../query/support.ts';
import { run, STREAM } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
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
  const [oldFile] = (await pathsIn(seed.lake, 'curated/')).filter((path) => path.includes(old.id));
  const oldRows = seed.lake.blobs.get(oldFile);
  const { outputs, manifest } = await run(seed, 'a.csv', 'v\n1\n2\n');
  await compact(seed);
  await deliverUpTo(seed.lake, 3);
  const [file] = (await pathsIn(seed.lake, 'curated/')).filter((path) => path.includes('/part-'));
  Object.assign(at, { part: outputs[0], oldPart: old.outputs[0], manifest, file, oldRows });
});

const copy = () => fresh(SETTINGS, memoryLake(new Map(seed.lake.blobs)));
const put = ({ blobs }, path, change) => blobs.set(path, { ...blobs.get(path), path, ...change });
const edit = (lake, path, from, to, isSigned = false) => {
  const blob = lake.blobs.get(path);
  const bytes = new Uint8Array(Buffer.from(`${Buffer.from(blob.bytes)}`.replace(from, to)));
  const metadata = isSigned ? { ...blob.metadata, digest: digestOf(bytes) } : blob.metadata;
  put(lake, path, { bytes, size: bytes.length, metadata });
};
const editRows = async (lake, change) => {
  const bytes = writeParquet(change(await readRows(lake, await lake.head(at.file))), []);
  put(lake, at.file, { bytes: new Uint8Array(bytes), size: bytes.length });
};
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
    ['json', 'yaml', 'lines'].map((name) => `missing query zone ${name}`),
  ],
  'a copied file': [
    (lake) =>
      put(lake, `${at.file}.parquet`, { ...lake.blobs.get(at.file), path: `${at.file}.parquet` }),
    ['json', 'yaml', 'lines'].map((name) => `doubled query zone ${name}`),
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
  'superseded rows': [
    (lake) => put(lake, at.oldRows.path, at.oldRows),
    ['unexpected query zone oldPart'],
  ],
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
  runtime.lake.blobs.set(at.file, seed.lake.blobs.get(at.file));
  await editRows(runtime.lake, (rows) => rows.filter((row) => !middle(row)));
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

test.each(['raw', 'zone', 'journal', 'erasures'])(
  'nor is work done before %s is read',
  async (when) => {
    const runtime = copy();
    const report = await reconcile(runtime, async (section) => {
      if (section !== when) return;
      await land(runtime, 'new', '{}');
      await run(runtime, 'a.csv', 'v\n9\n');
      await compact(runtime);
      await erase(runtime, 'y');
      await retain(runtime);
    });
    expect(report.findings).toEqual([]);
  }
);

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
