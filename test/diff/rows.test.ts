import fc from 'fast-check';
import { applyPatch } from 'fast-json-patch';
import { expect, test } from 'vitest';
import { localChanges } from '../../src/apps/cli/diff/local-rows.ts';
import { jsonOfChange, noCounts } from '../../src/consumers/diff/rows/join.ts';
import { keyReader } from '../../src/pipeline/key.ts';

async function* piecesOf(rows: object[]) {
  for (const row of rows) yield Buffer.from(`${JSON.stringify(row)}\n`);
}

async function diffRows(from: object[], to: object[], bucket?: object) {
  const counts = noCounts();
  const rows = [];
  const sides = [piecesOf(from), piecesOf(to)];
  for await (const changes of localChanges(sides, keyReader({ key: 'id' }), counts, bucket)) {
    for (const change of changes) rows.push(JSON.parse(jsonOfChange(change).toString()));
  }
  return { rows, counts };
}

const SMALL_BUCKET = { size: 1000, rows: 12 };

test('the changes turn the first rows into the second, also through the disk', async () => {
  const table = fc.dictionary(fc.nat(40).map(String), fc.array(fc.nat(2), { maxLength: 2 }), {
    size: 'medium',
  });
  const rowsOf = (values) => Object.entries(values).map(([id, v]) => ({ id, v }));
  await fc.assert(
    fc.asyncProperty(table, table, fc.boolean(), async (from, to, spills) => {
      const bucket = spills ? SMALL_BUCKET : undefined;
      const { rows, counts } = await diffRows(rowsOf(from), rowsOf(to).reverse(), bucket);
      const result = structuredClone(from);
      for (const { op, key, row, changes } of rows) {
        expect(key in from).toBe(op !== 'added');
        if (op === 'removed') delete result[key];
        else result[key] = (row ?? applyPatch({ v: result[key] }, changes, true).newDocument).v;
      }
      expect(result).toEqual({ ...to });
      expect(counts.added + counts.changed + counts.unchanged).toBe(Object.keys(to).length);
      expect(counts.added + counts.changed + counts.removed).toBe(rows.length);
    }),
    { seed: 7, numRuns: 100 }
  );
});

test('of a repeated key, equal rows cancel and the rest pair in order', async () => {
  const rowsOf = (...values: number[]) => values.map((v) => ({ id: 1, v }));
  const { rows, counts } = await diffRows(rowsOf(1, 2, 2, 3), rowsOf(2, 4, 1));
  expect(rows).toEqual([
    { op: 'changed', key: '1', changes: [{ op: 'replace', path: '/v', value: 4 }] },
    { op: 'removed', key: '1', row: { id: 1, v: 3 } },
  ]);
  expect(counts).toEqual({ added: 0, removed: 1, changed: 1, unchanged: 2 });
});

test('a row with no key is never paired with a different one', async () => {
  expect(
    (await diffRows([{ v: 1 }, { v: 2 }, { id: 1 }], [{ id: 1 }, { v: 3 }, { v: 1 }])).rows
  ).toEqual([
    { op: 'added', key: null, row: { v: 3 } },
    { op: 'removed', key: null, row: { v: 2 } },
  ]);
});

test('a key that too many rows share is refused', async () => {
  const rows = Array.from({ length: 500 }, (_, v) => ({ id: 1, v }));
  await expect(diffRows(rows, [], SMALL_BUCKET)).rejects.toMatchObject({ code: 'diff_too_large' });
});
