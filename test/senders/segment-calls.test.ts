import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { canonicalizeLines } from '../../src/canonical/index.ts';
import { segmentLines, writeKeyIn } from '../../src/sources/events/segment-calls.ts';

const KEY = `lgk_7_${'0123456789ab'.repeat(4)}`;
const MASKED = `lgk_7_${'*'.repeat(48)}`;
const RUNS = { seed: 16, numRuns: 200 };

async function read(body: string, type = 'batch', maxBytes = 2 ** 24) {
  const written = await segmentLines(Buffer.from(body), type, maxBytes);
  const { records, rejected } = canonicalizeLines(written);
  const lines = Buffer.from(records).toString().split('\n').slice(0, -1);
  return { lines, rejected, text: Buffer.from(written).toString() };
}

test('numbers keep every digit, in a call and in what the batch adds to it', async () => {
  const body = '{"context":{"n":0.10000000000000000001},"batch":[{"id":12345678901234567891}]}';
  expect((await read(body)).lines).toEqual([
    '{"context":{"n":0.10000000000000000001},"id":12345678901234567891}',
  ]);
});

test("a batch's members merge as a plain model of the rule says", async () => {
  const name = fc.constantFrom(...'abcdefghij"é', 'writeKey');
  const { object } = fc.letrec((tie) => ({
    value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(null, 1, 'x,}', [], [{}]), tie('object')),
    object: fc.dictionary(name, tie('value'), { maxKeys: 12 }),
  }));
  const shared = { context: fc.option(object), integrations: object, sentAt: fc.string() };
  const some = (model) => fc.record(model, { requiredKeys: [] });
  const calls = fc.array(some({ ...shared, a: object, writeKey: fc.string(), z: fc.nat() }));
  const isObject = (value) => value !== null && typeof value === 'object' && !Array.isArray(value);
  const merged = (own, other) => {
    if (!isObject(own) || !isObject(other)) return own;
    const members = Object.entries(own).map(([key, value]) => [key, merged(value, other[key])]);
    return { ...other, ...Object.fromEntries(members) };
  };
  const property = fc.asyncProperty(some(shared), calls, async (envelope, batch) => {
    const expected = batch.map(({ writeKey: _, ...call }) => {
      for (const [key, value] of Object.entries(envelope)) {
        if (value !== null) call[key] = merged(call[key] ?? value, value);
      }
      return call;
    });
    const { lines } = await read(JSON.stringify({ ...envelope, batch }, null, 1));
    expect(lines.map((line) => JSON.parse(line))).toEqual(expected);
  });
  await fc.assert(property, RUNS);
});

test("a single call takes its route's type", async () => {
  expect((await read('{}', 'page')).lines).toEqual(['{"type":"page"}']);
  const body = `{"type":"other","writeKey":"${KEY}","userId":"u"}`;
  expect((await read(body, 'identify')).lines).toEqual(['{"type":"identify","userId":"u"}']);
});

test.each([
  ['lone_surrogate', '"\\ud83d"'],
  ['duplicate_key', '{"a":1,"a":2}'],
  ['too_deep', `${'['.repeat(5000)}${']'.repeat(5000)}`],
  ['number_out_of_range', '1e99999999999999999999'],
])('a call with %s is bad alone, and loses its key too', async (code, value) => {
  const bad = `{ "writeKey": "${KEY}",\n "v": ${value}, "again": "${KEY}" }`;
  const { lines, rejected, text } = await read(`{"batch": [{"a":1}, ${bad}, {}], "sentAt":"t"}\n`);
  expect(lines).toEqual(['{"a":1,"sentAt":"t"}', '{"sentAt":"t"}']);
  expect(rejected).toMatchObject([{ line: 2, code }]);
  expect(text).toContain(`{"v":${value},"again":"${MASKED}","sentAt":"t"}`);
});

test('a key is masked wherever it stands, and however it is spelled', async () => {
  const body = `{"context":{"url":"/?k=${KEY}&x"},"batch":[{"k":"\\u006c${KEY.slice(1)}","lgk_":1}]}`;
  expect((await read(body)).lines).toEqual([
    `{"context":{"url":"/?k=${MASKED}&x"},"k":"${MASKED}","lgk_":1}`,
  ]);
});

test.each([
  ['[]', 'invalid_segment_call'],
  ['{"batch":{}}', 'invalid_segment_call'],
  ['{"batch":[{}', 'invalid_json'],
  ['{"batch":["\\ud83d",{}', 'invalid_json'],
  ['{"batch":["\\ud83d"]}{"batch":[{}]}', 'invalid_json'],
  ['{"batch":[{}],"batch":[{}]}', 'duplicate_key'],
  ['{"batch":[{}],"context":{},"context":{}}', 'duplicate_key'],
])('%s is refused whole', async (body, code) => {
  await expect(read(body)).rejects.toMatchObject({ code });
});

test('a context that would grow past the limit is refused before it is copied', async () => {
  const body = JSON.stringify({ context: { a: 'x'.repeat(1e5) }, batch: Array(1e5).fill({}) });
  await expect(read(body)).rejects.toMatchObject({ code: 'payload_too_large' });
});

test('whatever follows a bad call, the body gives lines or a refusal', async () => {
  const pieces = fc.constantFrom(
    ...'{}[],:"\\1 ',
    ...['"context":{', '"a":', '"a":{}', '"writeKey":', '"sentAt":null', '{}', '}]}']
  );
  const head = '{"context":{"a":{"b":1}},"sentAt":1,"batch":["\\ud83d",{';
  const property = fc.asyncProperty(fc.array(pieces, { maxLength: 14 }), async (tail) => {
    const body = `${head}${tail.join('')}}]}`;
    const outcome = await read(body).catch((error) => error);
    if (outcome instanceof Error) expect(outcome).toBeInstanceOf(LakegateError);
    else expect(outcome.text.endsWith('\n')).toBe(true);
    expect(writeKeyIn(Buffer.from(body)) ?? '').toBeTypeOf('string');
  });
  await fc.assert(property, { ...RUNS, numRuns: 2000 });
});

test.each([
  [`{ "batch": [{"writeKey":"other"}],\n "writeKey" : "${KEY}" }`, KEY],
  [`\ufeff{"batch":[{"writeKey":"${KEY}"}]}`, KEY],
  [`{"writeKey":"${KEY}","batch":[{`, KEY],
  ['{"properties":{"writeKey":"x"},"writeKey":1}', undefined],
  ['', undefined],
])('the key of %s', (body, key) => {
  expect(writeKeyIn(Buffer.from(body))).toBe(key);
});
