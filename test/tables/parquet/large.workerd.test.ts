import { gunzipSync } from 'node:zlib';
import { parquetReadObjects } from 'hyparquet';
import { expect, it } from 'vitest';
import { MIB } from '../../../src/base/units.ts';
import { readRows } from '../../../src/consumers/tables/parquet/read.ts';
import { writeParquet } from '../../../src/consumers/tables/parquet/write.ts';
import { memoryLake } from '../../support/memory-lake.ts';

// workerd has its own node:zlib, and a large value is compressed in slices that it must leave open.
it('writes and reads a record of megabytes in workerd', async () => {
  const text = 'é\n'.repeat(MIB);
  const origin = {
    sequence: 1,
    id: 'a',
    path: 'a',
    ordinal: 0,
    digest: '',
    received: '2026-03-15T01:02:03.456Z',
  };
  const json = new TextEncoder().encode(JSON.stringify({ text }));
  const fields = [{ name: 'text', keys: ['text'], type: { kind: 'string' } }] as const;
  const { bytes } = writeParquet([{ ...origin, json }], { fields });

  const compressors = { GZIP: (page: Uint8Array) => gunzipSync(page) };
  const file = bytes.buffer as ArrayBuffer;
  const [cells] = await parquetReadObjects({ file, columns: ['text'], compressors });
  expect(cells?.text === text).toBe(true);

  const lake = memoryLake();
  await lake.create('a.parquet', bytes, { contentType: 'application/octet-stream' });
  const {
    value: [{ json: found, ...rest }],
  } = await readRows(lake, { path: 'a.parquet', size: bytes.length }).next();
  expect(rest).toEqual(origin);
  expect(Buffer.from(found).equals(json)).toBe(true);
});
