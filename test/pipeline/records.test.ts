import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { acceptRecords } from '../../src/pipeline/records.ts';
import { requestRules } from '../../src/pipeline/steps.ts';
import { type Deployment, deploy, scope, sensitive } from '../ingest/rig.ts';

async function accepted(body: string | Buffer, deployment: Deployment = {}) {
  const { pipeline } = deploy(undefined, deployment);
  const rules = await requestRules(pipeline, 'shop/orders', scope);
  const chunk = await acceptRecords({ body: Buffer.from(body) }, rules, async () => undefined);
  return { ...chunk, records: Buffer.from(chunk.records).toString(), lines: [...chunk.lines] };
}

const ITEMS = ['{"b":1.50,"a":1}', '{"a":1,"a":2}', '{"a":"bad"}', '{"a":4}'];

test.each([
  ['NDJSON', ITEMS.join('\n')],
  ['an array', `[${ITEMS}]`],
  ['gzip', gzipSync(`[${ITEMS}]`)],
])('each record of %s is accepted or rejected alone', async (_, body) => {
  expect(await accepted(body, { contract: { refuses: 'bad' } })).toMatchObject({
    records: '{"a":1,"b":1.5}\n{"a":4}\n',
    lines: [1, 4],
    rejected: [
      { line: 2, code: 'duplicate_key', text: ITEMS[1] },
      { line: 3, code: 'contract_violation', text: ITEMS[2] },
    ],
  });
});

test('records of many windows keep their order and their lines', async () => {
  const ids = Array.from({ length: 60_000 }, (_, n) => n);
  const { records, lines } = await accepted(`id,v\n${ids.map((id) => `${id},x\n`).join('')}`);
  expect(records === ids.map((id) => `{"id":"${id}","v":"x"}\n`).join('')).toBe(true);
  expect(lines).toEqual(ids.map((id) => id + 2));
});

test('with sensitive fields, neither a rejection nor a refusal quotes the body', async () => {
  const stream = sensitive({ drop: ['/a'] });
  const result = await accepted('{"a":"hush"}\n{"a":"hush",}\n', stream);
  expect(result).toMatchObject({ records: '{}\n', rejected: [{ line: 2 }] });
  const error = await accepted('a: *hush\nb: 1\n', stream).catch((thrown) => thrown);
  expect(error.code).toMatch(/yaml/);
  expect(JSON.stringify([result, error.message])).not.toContain('hush');
});

test('a body with too many bad records is refused', async () => {
  const body = `{}\n{}\n${`"${'x'.repeat(40)}\n`.repeat(10_001)}`;
  await expect(accepted(body)).rejects.toMatchObject({ code: 'too_many_rejected' });
});
