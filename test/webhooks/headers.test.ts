import { expect, test } from 'vitest';
import { openPiece } from '../../src/consumers/records/read.ts';
import { noticeOf } from '../../src/consumers/sinks/notices/notice.ts';
import { entityOf, rowOf } from '../../src/consumers/sinks/records/entity.ts';
import { rowMaker } from '../../src/consumers/sinks/records/row.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { ingest } from '../../src/pipeline/pipeline.ts';
import { landingAt } from '../../src/stream/event.ts';
import { scope } from '../ingest/rig.ts';
import { erase, fresh } from '../retention/support.ts';
import { STREAM } from '../support/batches.ts';
import { query } from '../tables/duckdb.ts';
import { compact, land } from '../tables/support.ts';

const webhook = { preset: 'shopify', secrets: ['SHOPIFY'] };
const { sources } = configSchema.parse({ sources: { [STREAM.split('/')[0]]: { webhook } } });

function from(runtime, shop: string) {
  const delivery = { id: shop, headers: { shop }, body: Buffer.from('{"id":1}') };
  return ingest(runtime, { ...delivery, stream: STREAM, sender: 'webhook' }, scope);
}

test('a row keeps its shop while its table grows and is erased from', async () => {
  const before = fresh();
  const runtime = { ...before, config: { ...before.config, sources } };
  await land(before, 'earlier', '{}');
  await compact(before);
  for (const shop of ['north', 'south', 'west']) {
    await from(runtime, shop);
    await compact(runtime);
  }
  await erase(runtime, 'west');
  expect(
    await query(runtime.lake, "SELECT _id, _headers ->> 'shop' AS shop FROM t ORDER BY 1")
  ).toEqual([
    { _id: 'earlier', shop: null },
    { _id: 'north', shop: 'north' },
    { _id: 'south', shop: 'south' },
  ]);
});

test("a notice and a sink's row name the shop", async () => {
  const runtime = fresh();
  const event = await landingAt(runtime.lake, (await from(runtime, 'north')).path);
  const headers = { shop: 'north' };
  expect(JSON.parse(noticeOf(STREAM, event, 'name').body).data.headers).toEqual(headers);
  const { records } = await (await openPiece(runtime.lake, event)).read();
  const { body } = entityOf(rowMaker({})(records[0]), 'partition', 'key');
  expect([body.lg_headers, rowOf(body).headers]).toEqual(['{"shop":"north"}', headers]);
});
