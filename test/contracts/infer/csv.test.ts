import fc from 'fast-check';
import { expect, it } from 'vitest';
import { retyped } from '../../../src/apps/cli/contract/retype.ts';
import { type InferOptions, SchemaDraft } from '../../../src/contracts/infer/index.ts';
import { loadRegistered } from '../../../src/contracts/loading.ts';
import { compileInProcess } from '../../../src/contracts/validation/in-process.ts';
import { decode } from '../../../src/formats/decode.ts';
import { schemaOf } from '../validation/support.ts';

const table = { notation: {}, fixed: new Set<string>() };

const read = (csv: string, schema?: object) =>
  decode(Buffer.from(csv), {
    contentType: 'text/csv',
    settings: { csv: { headerLine: 1 } },
    schema,
    findSchema: async () => undefined,
  });

/** The rows as they land under the draft made from them, which must refuse none. */
async function landed(files: string[], options?: InferOptions) {
  const draft = new SchemaDraft();
  for (const csv of files) draft.add((await read(csv)).value, table);
  const { schema, validator } = await loadRegistered(
    schemaOf(draft.schema(options)),
    compileInProcess
  );
  let text = '';
  for (const csv of files) {
    const { value, rejected } = await read(csv, schema);
    expect([...rejected, ...(await validator.checkRecords(value))]).toEqual([]);
    // What a trial makes of the stored rows is what would really land.
    expect(String(Buffer.from(retyped((await read(csv)).value, table, schema)))).toBe(
      String(Buffer.from(value))
    );
    text += Buffer.from(value);
  }
  return text.trimEnd().split('\n');
}

const fileOf = (name: string, cells: string[], delimiter = ';') =>
  [['row', name], ...cells.map((cell, index) => [`r${index}`, `"${cell}"`])]
    .map((row) => `${row.join(delimiter)}\n`)
    .join('');

it.each([
  ['qty', ['3', '-12', '0'], ['3', '-12', '0']],
  ['qty', ['19.90', '5', '', 'N/A'], ['19.9', '5', 'null', 'null']],
  ['qty', ['1.234,50', '2,5', '1,250'], ['1234.5', '2.5', '1.25']],
  ['qty', ['9007199254740993', '1.5E-3'], ['9007199254740993', '0.0015']],
  ['2025', ['1', '2'], ['1', '2']],
])('types %s with %j as numbers', async (name, cells, values) => {
  const rows = await landed([fileOf(name, cells)]);
  expect(rows.map((row) => new RegExp(`"${name}":([^,}]*)`).exec(row)?.[1])).toEqual(values);
});

it.each([
  ['item', ['00420', '7']],
  ['item', ['+4930123', '12']],
  ['item', ['12E345', '12']],
  ['item', ['192.168.100.200']],
  ['item', ['(5)', '555 010']],
  ['item', ['1,234', '2,500']],
  ['item', ['1', 'two']],
  ['item', ['N/A', '-']],
  ['ZIP Code', ['94107']],
  ['appVersion', ['3.10']],
])('keeps %s with %j as text', async (name, cells) => {
  const rows = await landed([fileOf(name, cells)]);
  expect(rows.map((row) => JSON.parse(row)[name])).toEqual(cells);
});

it('keeps a column as text if any file needs that', async () => {
  const rows = await landed([fileOf('item', ['7']), fileOf('item', ['007'])]);
  expect(rows.map((row) => JSON.parse(row).item)).toEqual(['7', '007']);
});

it.each([false, true])(
  'rejects a later code in a column of numbers (strict: %s)',
  async (strict) => {
    const draft = new SchemaDraft();
    draft.add((await read('item,qty\n420,3\n')).value, table);
    const { schema } = await loadRegistered(schemaOf(draft.schema({ strict })), compileInProcess);
    const later = 'item,qty\n00420,1\n+4930,1\n0,-2\n';
    const { value, rejected } = await read(later, schema);
    expect(String(Buffer.from(value))).toBe('{"item":0,"qty":-2}\n');
    const problem = { code: 'csv_ambiguous_cell', message: expect.stringContaining('Add string') };
    expect(rejected).toMatchObject([problem, problem]);
    const item = { type: ['number', 'string'], format: 'x-plain-number' };
    expect(String(Buffer.from((await read(later, { properties: { item } })).value))).toContain(
      '"00420"'
    );
    // Whoever writes the type by hand has said that the cells are numbers.
    const byHand = await read(later, { properties: { item: { type: 'integer' } } });
    expect(byHand.rejected).toEqual([]);
  }
);

it('drafts a schema under which the reader takes every row of the sample', async () => {
  const cell = fc.constantFrom(
    ...['', ' ', 'N/A', '0', '7', '-3', ' 4', '007', '1.5', '2,5', '1.234', '1,234', '0.125'],
    ...['1,234.5', '1.234,5', '1,2,3', '1e5', '1.5e400', '2024-09-30', 'true', 'x']
  );
  const file = fc
    .tuple(fc.array(cell, { minLength: 1, maxLength: 3 }), fc.constantFrom(',', ';', '\t'))
    .map(([cells, delimiter]) => fileOf('value', cells, delimiter));
  const files = fc.array(file, { minLength: 1, maxLength: 2 });
  const holds = async (sample: string[], strict: boolean) => {
    await landed(sample, { strict, closed: true });
  };
  await fc.assert(fc.asyncProperty(files, fc.boolean(), holds), { seed: 1, numRuns: 200 });
});
