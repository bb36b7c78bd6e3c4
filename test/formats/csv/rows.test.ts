import { describe, expect, test } from 'vitest';
import { canonicalizeRecord } from '../../../src/canonical/index.ts';
import { decodeCsv } from '../../../src/formats/csv/index.ts';
import { MAX_ROW_LENGTH } from '../../../src/formats/csv/rows.ts';
import { read, refusalOf, schemaOf, textOf } from './support.ts';

test('counts physical lines across empty rows and quoted line breaks', () => {
  const { lines, records } = read('T\r\na,b\r\n\r\n1,"x\r\ny\nz"\r\n2,é🚀\\\t\r3,w');
  expect(lines).toEqual([4, 7, 8]);
  expect(records.map(({ b }) => b)).toEqual(['x\r\ny\nz', 'é🚀\\\t', 'w']);
});

test('rejects a ragged row, and quotes none of it', () => {
  const { lines, rejected, messages } = read('a,b\n1,2\nsecret\n3,4,secret\n5,6,\n7,8\n9,0\n');
  expect(lines).toEqual([2, 6, 7]);
  expect(rejected).toEqual([3, 4, 5].map((line) => [line, 'csv_ragged_row']));
  expect(messages[1]).toMatch(/line 4 has 3 cells, but the header on line 1 has 2/);
  expect(messages.join()).not.toContain('secret');
});

test('rejects a footer unless the settings ignore it', () => {
  const text = 'a,b\n1,2\n3,4\nTotal: 2 rows\n';
  expect(read(text).rejected).toEqual([[4, 'csv_ragged_row']]);
  expect(read(`${text}Total,6\n`, { ignorePrefixes: ['Total'] })).toMatchObject({
    lines: [2, 3],
    rejected: [],
  });
});

test('rejects a row of totals, but not a firm called Total', () => {
  const text = 'firm,city,n\nTotal,Paris,\nTotal,,6\n';
  expect(read(text)).toMatchObject({ lines: [2], rejected: [[3, 'csv_totals_row']] });
  expect(read(text, { totals: 'keep' }).lines).toEqual([2, 3]);
  expect(read(text, { totals: 'skip' })).toMatchObject({ lines: [2], rejected: [] });
});

test.each([
  'Total;4;6',
  '"Total";;"6"',
  ';Sub total :;6',
  'Total (2 rows);;6',
  'TOTAL;$1,204.50;100%',
  'Total général;;\u22121\u202f204,50 €',
  'Gesamtergebnis;;6',
  'Gesamtsumme;;1.204,50 EUR',
  'Zwischensumme;;6',
])('rejects the totals %s, whichever lines are ignored', (row) => {
  for (const settings of [{}, { ignorePrefixes: ['#'] }]) {
    expect(read(`a;b;c\nx;1;2\n${row}\n`, settings).rejected).toEqual([[3, 'csv_totals_row']]);
  }
});

test.each(['Total Energies;;6', 'Total;USA;6', 'Total;;', 'sum;+;-', 'Total;2025-03-14;6'])(
  'takes %s for data',
  (row) => expect(read(`a;b;c\nx;1;2\n${row}\n`).lines).toEqual([2, 3])
);

describe('a bad quote costs one line', () => {
  test.each([
    ['never closed', '1,"x,y\n2,b,c\n3,d,e\n'],
    ['closed by a later cell', '1,"x,y\n2,b,c\n3,"d",e\n'],
    ['closed by a later inch mark', '1,"x,y\n2,b,c\n3,d,12"\n'],
    ['followed by text', '1,"x"y,z\n2,b,c\n3,d,e\n'],
    ['escaped by a backslash', '1,"x\\"y",z\n2,b,c\n3,d,e\n'],
  ])('%s', (_, rows) => {
    expect(read(`id,a,b\n${rows}`, { escape: false })).toMatchObject({
      lines: [3, 4],
      rejected: [[2, 'csv_bad_quote']],
    });
  });

  test('when it stays open for longer than a row may be', () => {
    const { rejected, lines } = read(`a,b\n1,"x\n${`2,${'y'.repeat(997)}\n`.repeat(1100)}3,z"\n`);
    expect(rejected).toEqual([[2, 'csv_bad_quote']]);
    expect(lines).toHaveLength(1101);
  });
});

test('asks about two stray quotes that make one cell of several rows', () => {
  const text = 'id,name,qty\n1,"Nut,3\n2,Bolt,4\n3,Pipe 12",5\n4,Cap,6\n';
  expect(read(text)).toMatchObject({ lines: [5], rejected: [[2, 'csv_ambiguous_quote']] });
  expect(read(text).messages[0]).toMatch(/lines 2 to 4.*csv\.multiline/);
  expect(read(text, { multiline: true }).lines).toEqual([2, 5]);
  expect(read(text, { multiline: false }).lines).toEqual([3, 4, 5]);
  expect(read(text, { quote: false }).records[0].name).toBe('"Nut');
});

test('takes an address on several lines as one cell', () => {
  expect(read('id,to\n1,"12 Main St\nSalem, OR"\n').records[0].to).toBe('12 Main St\nSalem, OR');
});

test('takes no part of a ragged row of several lines', () => {
  expect(read('a,b\n1,2\n3,"x\ny",z,w\n5,6\n')).toMatchObject({
    lines: [2, 5],
    rejected: [[3, 'csv_ragged_row']],
  });
});

test('keeps the spaces of a cell unless the settings trim them', () => {
  expect(read('a,b\n x , y \n').records).toEqual([{ a: ' x ', b: ' y ' }]);
  expect(read('a,b\n x , " y, " ', { trim: true }).records).toEqual([{ a: 'x', b: ' y, ' }]);
});

test("rejects a value past the kernel's limits with its line", () => {
  const result = read('a,n\nx,1\n\ny,1e9999999\nz,2\n', {}, schemaOf({ n: { type: 'number' } }));
  expect(result.lines).toEqual([2, 5]);
  expect(result.messages).toEqual(['The row on line 4 holds a value that has no canonical form']);
});

test('refuses what is past a limit', () => {
  expect(read(`a,b\n1,${'\x01'.repeat(300_000)}\n`).rejected).toEqual([[2, 'csv_row_too_long']]);
  expect(refusalOf(`a,b\n1,2\n3,${'x'.repeat(MAX_ROW_LENGTH)}`)).toMatch(
    /csv_row_too_long: Line 3/
  );
  expect(refusalOf(`a,b\n${'1,2\n'.repeat(200)}${'x\n'.repeat(10_001)}`)).toMatch(
    /too_many_rejected.*line 202/
  );
  expect(refusalOf(`${'a'.repeat(5000)},b\n${'1,2\n'.repeat(9000)}`)).toMatch(
    /csv_too_large.*\/files/
  );
});

test('reads tables and rows that are too large for the kernel', () => {
  for (const [width, name, cell] of [
    [2048, 'c', 'x'],
    [2049, 'c', 'x'],
    [300, 'c'.repeat(700), 'x'],
    [300, 'c'.repeat(600), 'x'.repeat(210)],
    [2, 'c', 'é'.repeat(20_000)],
    [2, 'c', '\\'.repeat(20_000)],
    [60, 'c', '\x01'.repeat(1000)],
  ] as const) {
    const record = Object.fromEntries(Array.from({ length: width }, (_, at) => [name + at, cell]));
    const lines = [Object.keys(record), ...Array(3).fill(Object.values(record))];
    const bytes = Buffer.from(`${lines.join('\n')}\n`);
    const { value } = decodeCsv(bytes, { format: 'csv', maxOutputBytes: 2 ** 24 });
    expect(
      textOf(value) === `${textOf(canonicalizeRecord(JSON.stringify(record)))}\n`.repeat(3)
    ).toBe(true);
  }
});

test('orders members as the kernel does, and refuses a cell nested past its depth', () => {
  const names = ['\uff5e', '😀', '10', '9', 'é', 'a"', 'a', 'B'];
  const record = JSON.stringify(Object.fromEntries(names.map((name) => [name, 'x'])));
  const row = names.map(() => 'x').join();
  const { ndjson } = read(`${row}\n${row}`, { headerLine: 0, columns: names });
  expect(ndjson).toBe(`${textOf(canonicalizeRecord(record))}\n`.repeat(2));
  const rows = [255, 256].map((depth) => `1,${'['.repeat(depth)}${']'.repeat(depth)}\n`);
  const deep = read(`a,b\n${rows.join('')}`, {}, schemaOf({ b: { type: 'array' } }));
  expect([deep.lines, deep.rejected.map(([line]) => line)]).toEqual([[2], [3]]);
});

test('takes a layout line with an impossible width for a title', () => {
  const pin = {
    format: 1,
    delimiter: ',',
    trim: false,
    headerLine: 1,
    width: 2 ** 31,
    evidence: [],
  };
  const text = `#lakegate ${JSON.stringify(pin)}\na,b\n1,2\n`;
  expect(read(text, { headerLine: 2 }).records).toEqual([{ a: '1', b: '2' }]);
});

test('refuses a layout line of a newer format', () => {
  expect(refusalOf('#lakegate {"format":2}\na,b\n1,2\n')).toMatch(/^unknown_format: .*newer/);
});

describe('an excerpt decodes as its rows did', () => {
  const schema = schemaOf({ day: { type: 'string', format: 'date' } });
  const again = (text: string, lines: number[], contract?: typeof schema) =>
    read(textOf(read(text, {}, contract).decoded.excerpt(lines).body), {}, contract);

  test('under the same title and header', () => {
    const { body } = read('T\r\na;b\r\n1;"x\ny"\r\n2;z\r\n3;w').decoded.excerpt([6, 3]);
    expect(textOf(body)).toBe('T\r\na;b\r\n1;"x\ny"\r\n3;w');
  });

  test('from anywhere in a file of many windows', () => {
    const rows = Array.from({ length: 60_000 }, (_, i) => `${i},"é\n🚀${i}"\r\n`);
    const lines = rows.map((_, i) => 2 + 2 * i);
    const { body } = read(`a,b\n${rows.join('')}`).decoded.excerpt(lines.slice(1));
    expect(textOf(body).endsWith(`a,b\n${rows.slice(1).join('')}`)).toBe(true);
  });

  test('when its rows alone would suggest another layout', () => {
    const text = 'a,b\n1,2\n3,4\n5,Smith,\n6,7\n';
    expect(again(text, [4])).toMatchObject({ records: [], rejected: [[3, 'csv_ragged_row']] });
    expect(again('a,b,\n1,2,\n3,4,\n5,\n', [4]).records).toEqual([]);
  });

  test('when rows that it leaves out settled a date', () => {
    const text = 'id,day\n1,25/12/2025\n2,03/04/2025\n';
    expect(again(text, [3], schema).records).toEqual([{ id: '2', day: '2025-04-03' }]);
    const mixed = again(`${text}3,12/25/2025\n`, [3, 4], schema);
    expect(mixed.rejected).toEqual([[3, 'csv_ambiguous_cell']]);
  });
});
