import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { outputOf, rejectedOf, run, runtimeOn } from '../support/batches.ts';
import { freshLake } from '../support/lake.ts';

const xml = { records: '/r/o', namespaces: { c: 'urn:crm' } };
const hash = (text: string) => createHmac('sha256', 'the value of PII').update(text).digest('hex');

async function batchOf(content: string, settings: object) {
  const { lake } = await freshLake();
  const batch = await run(runtimeOn(lake, settings), 'a.xml', content);
  return {
    ...batch,
    output: await outputOf(lake, batch),
    rejected: await rejectedOf(lake, batch.id),
  };
}

test('sensitive fields reach through lists, attributes and prefixes', async () => {
  const sensitive = {
    secret: 'PII',
    hash: ['/customer/email'],
    drop: ['/**/card', '/line/*/note'],
  };
  const record =
    '<o xmlns:x="urn:crm" Card="1"><Customer email="a@x"><x:Email>a@x</x:Email><x:Email>b@x</x:Email></Customer><Line><Note>n</Note><Pay><Card>2</Card></Pay></Line></o>';
  const { output } = await batchOf(`<r>${record}</r>`, { xml, sensitive });
  expect(JSON.parse(output)).toEqual({
    Customer: [{ '@email': hash('a@x'), 'c:Email': [hash('a@x'), hash('b@x')] }],
    Line: [{ Pay: [{}] }],
  });
});

test('a mapping cannot move a sensitive element out of reach', async () => {
  const sensitive = { secret: 'PII', drop: ['/customer/email'] };
  const mapping = { fields: { contact: { from: '/Customer/0/Email/0' } } };
  const content = '<r><o><Customer><Email>a@x</Email></Customer></o></r>';
  const batch = await batchOf(content, { xml, sensitive, mapping });
  expect(batch).toMatchObject({ output: '', error: { code: 'invalid_mapping' } });
});

test('a rejected record is listed as it was sent', async () => {
  const settings = { xml: { ...xml, lists: [] }, maxRejected: '50%' };
  const batch = await batchOf('<r><o><a/></o><o><a/><a/></o><o/></r>', settings);
  expect(batch.output).toBe('{"a":""}\n{}\n');
  expect(batch.rejected).toMatchObject([{ line: 2, text: '<o><a/><a/></o>' }]);
});
