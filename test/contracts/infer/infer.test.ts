import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { type InferOptions, SchemaDraft } from '../../../src/contracts/infer/index.ts';
import { corpusFiles, hasCorpus } from '../../support/corpus.ts';
import { acceptorOf, schemaOf } from '../json-schema/support.ts';

function infer(texts: string[], options?: InferOptions) {
  const draft = new SchemaDraft();
  draft.add(Buffer.from(texts.join('\n')));
  const { $schema: _draft, ...schema } = draft.schema(options);
  return schema;
}

async function expectAllToPass(texts: string[]) {
  for (const strict of [false, true]) {
    const accepts = await acceptorOf(schemaOf(infer(texts, { closed: true, strict })));
    expect(await accepts(texts)).not.toContain(false);
  }
}

it('refuses another type, and nothing that the sample merely happens to lack', async () => {
  const sample = '{"id":1,"api":"2024-09-30","status":"paid","tags":[],"lines":[{"price":10}]}';
  const accepts = await acceptorOf(schemaOf(infer(Array(100).fill(sample))));
  const good = [
    '{"api":"2024-09-30.acacia"}',
    '{"id":null,"api":null,"tags":null,"lines":[null,{"price":null},{}]}',
    '{"lines":[{"price":10.5}],"status":"void","tags":[1,"a"],"new":true}',
  ];
  expect(await accepts(good)).toEqual([true, true, true]);
  const bad = ['{"id":"1"}', '{"lines":[{"price":"10"}]}', '{"tags":{}}', '[]', 'null'];
  expect(await accepts(bad)).not.toContain(true);
});

it('keeps whole numbers and timestamps where the name agrees with the sample', () => {
  const at = '2025-03-04T05:06:07Z';
  const sample = { userId: 1, paid: 1, line_count: 2, rate_id: 1.5, created_at: at, note: at };
  const [integer, number, string] = ['integer', 'number', 'string'].map((type) => ({
    type: [type, 'null'],
  }));
  const text = JSON.stringify({ ...sample, date: '2024-09-30' });
  expect(JSON.stringify(infer([text]))).not.toContain('format');
  expect(infer(Array(5).fill(text)).properties).toEqual({
    userId: integer,
    line_count: integer,
    paid: number,
    rate_id: number,
    created_at: { ...string, format: 'date-time' },
    note: string,
    date: string,
  });
});

it('if strict, requires what every payload has, and allows null where one had it', () => {
  expect(
    infer(['{"id":1,"note":null,"tags":[]}', '{"id":2,"note":"a","tags":["b"],"paid":true}'], {
      strict: true,
    })
  ).toEqual({
    type: 'object',
    properties: {
      id: { type: 'integer' },
      note: { type: ['string', 'null'] },
      paid: { type: 'boolean' },
      tags: { type: 'array', items: { type: 'string' } },
    },
    required: ['id', 'note', 'tags'],
  });
});

it.each([
  [['9007199254740993', '1e400'], { type: 'integer' }],
  [['9007199254740993.5'], { type: 'number' }],
  [['1', '1e-400'], { type: 'number' }],
  [['"2025-03-04T05:06:07Z"', 'null'], { type: ['string', 'null'], format: 'date-time' }],
  [['"2025-03-04T05:06:07"'], { type: 'string' }],
  [['"2025-03-04"', '"soon"'], { type: 'string' }],
  [['"https://example.com/a"'], { type: 'string', format: 'uri' }],
  [['"status:open"'], { type: 'string' }],
  [['null'], {}],
  [['[]', '{}'], { type: ['object', 'array'] }],
  [
    ['{"17":1}', '{"2025-03-04":1.5}'],
    { type: 'object', additionalProperties: { type: 'number' } },
  ],
])('drafts strictly from %j', (texts, schema) => {
  expect(infer(texts, { strict: true })).toEqual(schema);
});

it('closes objects only when asked to', () => {
  expect(infer(['{"a":1}'])).not.toHaveProperty('additionalProperties');
  expect(infer(['{"a":1}'], { closed: true })).toHaveProperty('additionalProperties', false);
});

it('drafts a usable schema from the deepest payload, and from odd names', async () => {
  await expectAllToPass([
    `${'{"a":'.repeat(255)}1${'}'.repeat(255)}`,
    '{"__proto__":1,"$ref":"a"}',
  ]);
});

it('drafts a schema that all generated payloads pass', async () => {
  const payloads = fc.array(fc.json({ maxDepth: 3 }), { minLength: 1, maxLength: 8 });
  await fc.assert(fc.asyncProperty(payloads, expectAllToPass), { seed: 1, numRuns: 100 });
});

it.skipIf(!hasCorpus)('drafts a schema that all real webhooks pass', async () => {
  await expectAllToPass(
    corpusFiles('webhooks').map((file) => JSON.stringify(JSON.parse(readFileSync(file, 'utf8'))))
  );
});

/** Values of one shape, in which a member may be missing, null, whole or look like a date. */
const { shape } = fc.letrec<{ shape: fc.Arbitrary<unknown> }>((tie) => ({
  shape: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom<fc.Arbitrary<unknown>>(
      fc.boolean(),
      fc.oneof(fc.integer(), fc.double({ noNaN: true, noDefaultInfinity: true })),
      fc.oneof(fc.constantFrom('2024-09-30', '2024-09-30T10:00:00Z', 'a@b.co'), fc.string())
    ),
    tie('shape').map((item) => fc.array(fc.option(item), { maxLength: 3 })),
    fc
      .dictionary(
        fc.constantFrom('a', 'b', 'c', 'd'),
        tie('shape').map((each) => fc.option(each))
      )
      .map((members) => fc.record(members, { requiredKeys: [] }))
  ),
}));

it('drafts from part of a sample a schema that accepts the rest', async () => {
  const samples = shape.chain((values) => fc.array(values, { minLength: 6, maxLength: 12 }));
  const holds = async (values: unknown[], known: number) => {
    const texts = values.map((value) => JSON.stringify(value));
    const accepts = await acceptorOf(schemaOf(infer(texts.slice(0, known))));
    expect(await accepts(texts)).not.toContain(false);
  };
  await fc.assert(fc.asyncProperty(samples, fc.integer({ min: 1, max: 5 }), holds), {
    seed: 1,
    numRuns: 150,
  });
});

it.skipIf(!hasCorpus)(
  "drafts from half of an event's real webhooks a schema for the rest",
  async () => {
    const byEvent = new Map<string, string[]>();
    for (const file of corpusFiles('webhooks')) {
      const text = JSON.stringify(JSON.parse(readFileSync(file, 'utf8')));
      byEvent.set(dirname(file), [...(byEvent.get(dirname(file)) ?? []), text]);
    }
    const verdicts: boolean[] = [];
    for (const texts of [...byEvent.values()].filter(({ length }) => length > 1)) {
      const size = Math.ceil(texts.length / 2);
      const halves = fc.shuffledSubarray(texts, { minLength: size, maxLength: size });
      for (const half of fc.sample(halves, { seed: 1, numRuns: 3, unbiased: true })) {
        const accepts = await acceptorOf(schemaOf(infer(half)));
        const rest = texts.filter((text) => !half.includes(text));
        if (rest.length > 0) verdicts.push(...(await accepts(rest)));
      }
    }
    expect(verdicts.length).toBeGreaterThan(200);
    expect(verdicts).not.toContain(false);
  }
);
