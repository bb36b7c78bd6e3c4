// What a caller sends back: any text gets a page or a refusal with a code, and changes no data.

import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { canonicalizeRecord } from '../../src/canonical/index.ts';
import { nextPage } from '../../src/consumers/diff/rows/pages.ts';
import { keyText } from '../../src/consumers/history/versions.ts';
import { INVENTORY } from '../../src/consumers/reconcile/inventory.ts';
import { requestedStep } from '../../src/consumers/retention/run.ts';
import { keyReader } from '../../src/pipeline/key.ts';
import { mutated, mutations } from '../contracts/mutations.ts';
import { run, runtimeOn, STREAM } from '../support/batches.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { compact, range } from '../tables/support.ts';

const runtime = runtimeOn(memoryLake(), { retention: { raw: { afterDays: 1 } } });
const BUCKET = { size: 2 ** 20, rows: 30 };
let query: Parameters<typeof nextPage>[1];
let landed: string[];

beforeAll(async () => {
  const file = (v: number) =>
    range(40)
      .map((k) => `{"k":${k},"v":${v}}\n`)
      .join('');
  const [from, to] = [
    await run(runtime, 'a.ndjson', file(1)),
    await run(runtime, 'b.ndjson', file(2)),
  ];
  query = { from, to, key: ['k'] };
  await compact(runtime);
  landed = await pathsIn(runtime.lake, 'raw/');
});

const refusedWith =
  (...codes: string[]) =>
  (thrown) =>
    void expect(codes, thrown).toContain(thrown.code);

const WORDS = [
  'raw',
  'originals',
  'held',
  'new',
  ':',
  '\n',
  '0',
  '1',
  '-1',
  '9'.repeat(12),
  '1e99',
  'NaN',
];
const word = fc.oneof(
  fc.constantFrom(...WORDS, 'raw:new:', 'raw:held:'),
  fc.string({ unit: 'binary' })
);
const cursorText = fc.array(word, { maxLength: 4 }).map((words) => words.join(''));

test("a batch diff's cursor", async () => {
  const pageAt = async (cursor?: string) =>
    JSON.parse(String(await nextPage(runtime, { ...query, cursor }, BUCKET)));
  const real = [];
  for (let { cursor } = await pageAt(); cursor; { cursor } = await pageAt(cursor)) {
    real.push(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  }
  const changes = mutations(fc.oneof(fc.nat(5), fc.maxSafeInteger(), fc.jsonValue()));
  const altered = fc
    .tuple(fc.constantFrom(...real), changes)
    .map((pair) => Buffer.from(JSON.stringify(mutated(...pair) ?? null)).toString('base64url'));
  await fc.assert(
    fc.asyncProperty(fc.oneof(altered, cursorText), (cursor) =>
      pageAt(cursor).then(
        ({ rows }) => void expect(rows.filter(({ op }) => op !== 'changed')).toEqual([]),
        refusedWith('invalid_request', 'diff_expired')
      )
    ),
    fuzzing(400)
  );
});

test("retention's cursor", async () => {
  await fc.assert(
    fc.asyncProperty(cursorText, fc.boolean(), async (cursor, dryRun) => {
      await requestedStep(runtime, STREAM, { by: 'test', dryRun, cursor }).then(
        ({ deleted }) => expect(deleted).toEqual([]),
        refusedWith('invalid_request')
      );
      expect(await pathsIn(runtime.lake, 'raw/')).toEqual(landed);
    }),
    fuzzing(400)
  );
});

test("reconcile's cursors", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...Object.values(INVENTORY).filter((page) => page !== INVENTORY.zone)),
      cursorText,
      async (page, cursor) => {
        const { items } = await page(runtime, STREAM, cursor);
        expect(items.filter(({ fault }) => fault)).toEqual([]);
      }
    ),
    fuzzing(300)
  );
});

test("the cursor that names one of a table's files", async () => {
  const starts = fc.constantFrom('', '0 ', `0 tables/${STREAM}/`, `0 tables/${STREAM}/../`);
  await fc.assert(
    fc.asyncProperty(starts, cursorText, (start, text) =>
      INVENTORY.zone(runtime, STREAM, start + text).then(
        ({ items }) => void expect(items).toMatchObject([{ isGone: true }]),
        refusedWith('invalid_request', 'invalid_path')
      )
    ),
    fuzzing(300)
  );
});

test('a history key of several fields', () => {
  const fields = ['a', 'b'];
  const keyOf = keyReader({ key: fields });
  const scalar = fc.oneof(fc.string({ unit: 'binary', minLength: 1 }), fc.integer(), fc.boolean());
  fc.assert(
    fc.property(scalar, scalar, fc.oneof(fc.json(), cursorText), (a, b, other) => {
      const record = canonicalizeRecord(JSON.stringify({ a, b }));
      expect(keyText(JSON.stringify([a, b], null, 1), fields)).toBe(keyOf(record));
      try {
        keyText(other, fields);
      } catch (thrown) {
        refusedWith('invalid_request')(thrown);
      }
    }),
    fuzzing(500)
  );
});
