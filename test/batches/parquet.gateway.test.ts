import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ended, outputOf, STREAM } from '../support/batches.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { onCopy } from '../tables/duckdb.ts';

const COUNT = 60_000;
const md5 = (text: string) => createHash('md5').update(text).digest('hex');

let gateway: Gateway;
beforeAll(async () => {
  const streams = { [STREAM]: { sensitive: { secret: 'PII', drop: ['/card'] } } };
  gateway = await startGateway({ config: { streams }, env: { PII: 'a-long-secret-0123456789' } });
});
afterAll(() => gateway.stop());

test('a sealed file whose row group is larger than one fetch lands in a Worker', async () => {
  const body = await onCopy([], async (ask, root) => {
    const rows = `SELECT n, repeat(md5(n::TEXT), 4) AS card, [md5(n::TEXT)] AS tags FROM range(${COUNT}) t(n)`;
    await ask(`COPY (${rows}) TO '${root}/p' (FORMAT parquet, COMPRESSION uncompressed)`);
    return readFileSync(`${root}/p`);
  });
  expect(body.length).toBeGreaterThan(9 * 2 ** 20);
  const answer = await gateway.fetch(`/files/${STREAM}/a.parquet`, { method: 'PUT', body });
  const batch = await ended(gateway.lake, ((await answer.json()) as { batch: string }).batch);
  expect(batch).toMatchObject({ state: 'done', rows: { accepted: COUNT } });
  const lines = Array.from({ length: COUNT }, (_, n) => `{"n":${n},"tags":["${md5(`${n}`)}"]}\n`);
  expect(md5(await outputOf(gateway.lake, batch))).toBe(md5(lines.join('')));
});
