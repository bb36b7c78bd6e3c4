import { gunzipSync, gzipSync } from 'node:zlib';
import { unzipSync } from 'fflate';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { describe, expect, test, vi } from 'vitest';
import { readErasure, startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { advance as clean } from '../../src/consumers/retention/suppression/clean.ts';
import { addSuppression } from '../../src/consumers/retention/suppression/store.ts';
import { ingest } from '../../src/pipeline/pipeline.ts';
import { unsealed } from '../../src/pipeline/redaction/index.ts';
import { Suppressions } from '../../src/pipeline/suppression/suppressions.ts';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { landFile } from '../../src/sources/uploads/land.ts';
import { jsonOfForm } from '../../src/sources/webhooks/form.ts';
import { zip } from '../formats/archives.ts';
import { workbookOf } from '../formats/xlsx/workbooks.ts';
import { finish, logOf, outputOf, STREAM, step } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { compact } from '../tables/support.ts';
import { erase, fresh, retain, runErasure } from './support.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const [ADA, BO] = ['ada@example.com', 'bo@example.com'];
const ROWS = [
  ['email', 'n'],
  [ADA, 1],
  [BO, 2],
];
const parquetOf = (data: string[]) =>
  Buffer.from(
    parquetWriteBuffer({
      columnData: [{ name: 'email', data, type: 'STRING' }],
      statistics: false,
      codec: 'GZIP',
      compressors: { GZIP: (bytes) => gzipSync(bytes) },
    })
  );
const PARQUET = parquetOf([ADA, BO]);
const XLSX = await workbookOf(ROWS);
const SECOND_SHEET = await workbookOf(
  [
    ['email', 'n'],
    [BO, 2],
  ],
  (_, book) => book.addWorksheet('Old').addRows(ROWS)
);
const XML = { xml: { records: '/r/p' } };
const xmlOf = (first: string) => `<r>${first}\n<p>\n<email>${BO}</email></p></r>`;
const CONTROL = { csv: { controlHeader: { label: 'HDR', count: 2, sum: { of: 'n', at: 3 } } } };
const ARCHIVE = zip({ 'a.csv': `email,n\ncy@example.com,3\n`, 'b.parquet': PARQUET });

/** With `isRecord` false, she stands beside the records. */
const FORMATS = [
  ['a.xlsx', XLSX, {}, true],
  ['a.xlsx', SECOND_SHEET, { xlsx: { sheet: 'Orders' } }, false],
  ['a.parquet', PARQUET, {}, true],
  ['a.xml', xmlOf('<p><email>ada&#64;example.com</email></p>'), XML, true],
  ['a.xml', xmlOf(`<by>${ADA}</by>`), XML, false],
  ['a.csv', `email,n\n${ADA},a\\\nb\\,c\n${BO},\\N\n`, { csv: { escape: '\\' } }, true],
  ['a.csv', `HDR,2,3\nemail,n\n${ADA},1\n${BO},2\n`, CONTROL, true],
] as const;

function lakeWith(settings = {}) {
  const runtime = fresh(settings);
  return { ...runtime, env: { PEPPER: 'set' }, suppressions: new Suppressions(runtime.lake) };
}

function textOf(bytes: Buffer): string {
  if (bytes[0] === 0x1f) return textOf(gunzipSync(bytes));
  if (bytes.equals(PARQUET)) return ADA + BO;
  if (bytes.toString('latin1', 0, 2) !== 'PK') return String(bytes).replace('&#64;', '@');
  return Object.values(unzipSync(bytes))
    .map((part) => textOf(Buffer.from(part)))
    .join();
}

const holders = (runtime, text: string, prefix = '') =>
  [...runtime.lake.blobs.values()]
    .filter((blob) => {
      const bytes = Buffer.from(unsealed(runtime, { ...blob, bytes: Buffer.from(blob.bytes) }));
      return (
        blob.path.startsWith(prefix) &&
        (textOf(bytes) + JSON.stringify(blob.metadata)).includes(text)
      );
    })
    .map(({ path }) => path);

const post = (runtime, id: string, content, more = {}) =>
  ingest(
    runtime,
    { stream: STREAM, id, sender: 'test', body: Buffer.from(content), ...more },
    { background: () => {} }
  ).catch((error) => error.details);

async function upload(runtime, name: string, content) {
  const { id } = await landFile(runtime, { stream: STREAM, name, sender: 'vendor' }, [
    Buffer.from(content),
  ]);
  while (!(await step(runtime, id)).done) {
    for (const { batch } of (await logOf(runtime.lake, id)).files ?? [])
      if (batch) await finish(runtime, batch);
  }
  return logOf(runtime.lake, id);
}

/** As an original, as a batch's file, and in quarantine for a conflict. */
async function sendEachWay(runtime, name: string, content) {
  const labels = { contentType: name.endsWith('.csv') ? 'text/csv' : undefined };
  await post(runtime, 'one', content, labels);
  await post(runtime, 'two', name.endsWith('.xml') ? '<r><p/></r>' : '{"n":1}\n{"n":2}\n');
  await post(runtime, 'two', content, labels);
  return upload(runtime, name, content);
}

async function eraseHer(runtime, more = {}) {
  const request = { stream: STREAM, by: 'test', dryRun: false, where: { '/email': ADA }, ...more };
  const started = await startErasure(runtime, request);
  await runErasure(runtime, started.erasure);
  return (await readErasure(runtime.lake, started)).value;
}

async function suppressing(settings) {
  const runtime = lakeWith(settings);
  await addSuppression(runtime, { streams: STREAM, subjects: [{ '/email': [ADA] }], by: 'test' });
  const jobs: string[][] = [];
  const startJob = async (...job: string[]) => void jobs.push(job);
  const watched = { ...runtime, startJob };
  const cleanUp = async () => {
    for (const [kind, id] of jobs) {
      if (kind === 'suppression') await clean(watched, id, () => {});
      if (kind === 'erasure') await runErasure(runtime, id.split(' ')[1]);
    }
  };
  return { runtime: watched, cleanUp };
}

const keptIn = (runtime, text: string) =>
  ['landing/', 'quarantine/'].flatMap((prefix) => holders(runtime, text, prefix));

describe.each(FORMATS)('%s (%#)', (name, content, settings, isRecord) => {
  test.each([{}, { sensitive: { secret: 'PEPPER', hash: ['/phone'] } }])(
    'is rewritten without her, with %j',
    async (more) => {
      const runtime = lakeWith({ ...settings, ...more });
      const { id } = await sendEachWay(runtime, name, content);
      const kept = keptIn(runtime, ADA);
      expect(kept).toHaveLength(3);
      expect((await eraseHer(runtime, { dryRun: true })).rewritten.paths).toEqual(
        expect.arrayContaining(kept)
      );
      await eraseHer(runtime);
      expect(holders(runtime, ADA)).toEqual([]);
      expect(keptIn(runtime, BO)).toEqual(kept);
      for (const path of kept)
        expect(!!runtime.lake.blobs.get(path).metadata.sealed).toBe('sensitive' in more);
      await finish(
        runtime,
        (await withdraw(runtime, await logOf(runtime.lake, id), { sender: '' })).id
      );
      const restoration = await restore(runtime, await logOf(runtime.lake, id), '', undefined);
      const output = await outputOf(runtime.lake, await finish(runtime, restoration.id));
      expect([JSON.parse(output).email].flat()).toEqual([BO]);
    }
  );

  // Suppression goes by records.
  if (isRecord)
    test('keeps nothing of her while she is suppressed', async () => {
      const { runtime, cleanUp } = await suppressing(settings);
      await sendEachWay(runtime, name, content);
      await cleanUp();
      expect(holders(runtime, ADA)).toEqual([]);
      expect(keptIn(runtime, BO)).toHaveLength(3);
    });

  test('is deleted by the rule for originals', async () => {
    const runtime = lakeWith({ ...settings, retention: { originals: { afterDays: 0 } } });
    await sendEachWay(runtime, name, content);
    await compact(runtime);
    await retain(runtime);
    expect(holders(runtime, ADA, 'landing/')).toEqual([]);
  });
});

describe.each([
  ['an archive', 'a.zip', ARCHIVE],
  ['a workbook with no sheet chosen', 'a.xlsx', SECOND_SHEET],
  ['a form', 'a.json', jsonOfForm(Buffer.from('email=ada%40example.com'))],
])('%s', (_, name, content) => {
  test('goes whole, and a dry run names it', async () => {
    const runtime = lakeWith();
    await sendEachWay(runtime, name, content);
    const kept = keptIn(runtime, ADA);
    expect(kept).not.toEqual([]);
    expect(
      (await eraseHer(runtime, { where: { '/email': 'nobody@example.com' } })).removed?.count ?? 0
    ).toBe(0);
    const { removed, rewritten } = await eraseHer(runtime, { dryRun: true });
    expect([...removed.paths, ...rewritten.paths]).toEqual(expect.arrayContaining(kept));
    await eraseHer(runtime);
    expect(holders(runtime, ADA)).toEqual([]);
    if (name !== 'a.zip') return;
    expect(holders(runtime, BO, 'landing/')).toHaveLength(1);
    await upload(runtime, name, content);
    expect(holders(runtime, ADA)).toEqual([]);
  });

  test('is not kept while she is suppressed', async () => {
    const { runtime, cleanUp } = await suppressing({});
    await sendEachWay(runtime, name, content);
    await cleanUp();
    expect(holders(runtime, ADA)).toEqual([]);
  });
});

test('Parquet that cannot be read is named, and not taken for clean', async () => {
  const runtime = lakeWith();
  await sendEachWay(runtime, 'a.parquet', PARQUET.subarray(0, -9));
  const { warnings } = await eraseHer(runtime, { dryRun: true });
  expect(warnings).toEqual(Array(3).fill(expect.stringContaining('stays as it is')));
});

test('a file whose control header named her can be restored', async () => {
  const runtime = lakeWith(CONTROL);
  const { id } = await upload(runtime, 'a.csv', `HDR,1,2,${ADA}\nemail,n\n${BO},2\n`);
  await eraseHer(runtime);
  expect(holders(runtime, ADA)).toEqual([]);
  await finish(
    runtime,
    (await withdraw(runtime, await logOf(runtime.lake, id), { sender: '' })).id
  );
  const restoration = await restore(runtime, await logOf(runtime.lake, id), '', undefined);
  expect((await finish(runtime, restoration.id)).rows.accepted).toBe(1);
});

describe("an archive's file", () => {
  test('is sealed, as its files are, and deleted by the rule for originals', async () => {
    const sensitive = { secret: 'PEPPER', hash: ['/email'] };
    const runtime = lakeWith({ sensitive, retention: { originals: { afterDays: 0 } } });
    await upload(runtime, 'a.zip', ARCHIVE);
    const paths = await pathsIn(runtime.lake, 'landing/');
    expect(paths.map((path) => runtime.lake.blobs.get(path).metadata.sealed)).toEqual(
      Array(3).fill('1:PEPPER')
    );
    await compact(runtime);
    await retain(runtime);
    expect(await pathsIn(runtime.lake, 'landing/')).toEqual([]);
  });

  test.each([
    ['its own id', (batch) => batch.id, 0],
    ["one of its files' batches", (batch) => batch.files[1].batch, 2],
  ])('is erased by %s', async (_, idOf, others) => {
    const runtime = lakeWith();
    await erase(runtime, idOf(await upload(runtime, 'a.zip', ARCHIVE)));
    expect(holders(runtime, ADA)).toEqual([]);
    expect(['raw/', 'landing/'].flatMap((prefix) => holders(runtime, 'cy@', prefix))).toHaveLength(
      others
    );
  });
});
