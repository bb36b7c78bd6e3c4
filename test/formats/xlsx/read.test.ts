import { execFileSync, spawnSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rangesOf } from '../../../src/formats/content/source.ts';
import type { DecodedRecords } from '../../../src/formats/decoded.ts';
import { firstCheckpoint } from '../../../src/formats/records/open.ts';
import { RecordReader } from '../../../src/formats/records/reader.ts';
import { zip } from '../archives.ts';
import { landed, read, refusal, textOf } from '../harness.ts';
import { handWritten, workbookOf, XLSX } from './workbooks.ts';

const parsed = (text: string) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
const recordsOf = async (...args: Parameters<typeof landed>) => parsed(await landed(...args));
const tableOf = async (...args: Parameters<typeof read>) => (await read(...args)) as DecodedRecords;
const faultsOf = ({ rejected }: DecodedRecords) => rejected.map(({ line, code }) => [line, code]);
const inline = (text: string) => `<c t="inlineStr"><is><t>${text}</t></is></c>`;
const HEADER = `<row>${inline('id')}${inline('value')}</row>`;
const rowWith = (cell: string) => `<row><c><v>1</v></c>${cell}</row>`;

/** As a batch reads it, but from a stored checkpoint at every turn. */
async function inSteps(bytes: Uint8Array) {
  const file = rangesOf(bytes);
  const options = { maxBytes: Infinity, findSchema: async () => undefined };
  let [checkpoint, text, steps] = [await firstCheckpoint(file, { settings: {} }), '', 0];
  for (; ; steps++) {
    const reader = new RecordReader(file, JSON.parse(JSON.stringify(checkpoint)), options);
    text += textOf((await reader.next())?.records ?? new Uint8Array());
    if (reader.hasEnded) return { text, steps };
    checkpoint = reader.checkpoint;
  }
}

describe('cells', () => {
  test.each([true, false])('have the digest of the same data in JSON', async (shares) => {
    const rows = [
      { id: 1, code: '00420', price: 1.234, paid: true, note: ' a\tb\n"c" <&> 😀 ' },
      { id: 2, code: '12', price: -1e-7, paid: false, note: null },
      { id: 3, code: 'TRUE', price: 1 / 3, paid: null, note: '\\N' },
    ];
    const book = await workbookOf(
      [Object.keys(rows[0]), ...rows.map(Object.values)],
      undefined,
      shares
    );
    const json = rows.map((row) => JSON.stringify(row)).join('\n');
    expect(await landed(book)).toBe(await landed(json));
    expect((await tableOf(book)).lines).toEqual(Uint32Array.of(2, 3, 4));
  });

  test('keep any text', () =>
    fc.assert(
      fc.asyncProperty(
        fc.string({
          unit: fc.constantFrom(...'a1 "\t\n\r\f\v\u00a0\u2002\u2003,\\é'),
          minLength: 1,
        }),
        async (text) => {
          const spelled = text.replace(
            /[^a]/g,
            (sign) => `_x${sign.charCodeAt(0).toString(16).padStart(4, '0')}_`
          );
          const book = handWritten(HEADER + rowWith('<c t="s"><v>0</v></c>'), {
            strings: `<si><t>${spelled}</t></si>`,
          });
          expect(await recordsOf(book)).toEqual([{ id: 1, value: text }]);
        }
      ),
      { seed: 1, numRuns: 100 }
    ));

  test('are the same whether or not the XML parser has to read them', () => {
    const text = fc.string({
      unit: fc.constantFrom('a', '1', ' ', '"', 'é', '&amp;', '\r\n', '_x000A_'),
    });
    const cell = fc.oneof(
      fc.constantFrom(
        '/>',
        ' t="b"><v>0</v></c>',
        ' s="0" t="s"><v>1</v></c>',
        ' t="s"><v>2</v></c>'
      ),
      fc.double({ noNaN: true, min: -1e9, max: 1e9 }).map((number) => `><v>${number}</v></c>`),
      text.map((value) => ` t="str"><f>A1</f><v>${value}</v></c>`),
      text.map((value) => ` t="inlineStr"><is><t>${value}</t></is></c>`)
    );
    const check = async (cells: string[], texts: string[]) => {
      const rows = cells
        .map(
          (end, n) =>
            `<row r="${n + 2}"><c r="A${n + 2}"><v>${n}</v></c><c r="B${n + 2}"${end}</row>`
        )
        .join('');
      const strings = texts.map((value) => `<si><t>${value}</t></si>`).join('');
      const unusual = handWritten(HEADER + rows.replaceAll('<c ', '<c  '), {
        strings: strings.replaceAll('<t>', '<t >'),
      });
      expect(await landed(handWritten(HEADER + rows, { strings }))).toBe(await landed(unusual));
    };
    const lists = [fc.array(cell, { minLength: 1 }), fc.array(text, { minLength: 3 })] as const;
    return fc.assert(fc.asyncProperty(...lists, check), { seed: 1, numRuns: 50 });
  });

  test.each([
    ['<c><v>1.1000000000000001</v></c>', '1.1'],
    ['<c><f>0.1+0.2</f><v>0.30000000000000004</v></c>', '0.3'],
    ['<c><v>9007199254740993</v></c>', '9007199254740993'],
    ['<c><v>1.5E+3</v></c>', '1500'],
    ['<c t="str"><f>A1</f><v>007</v></c>', '"007"'],
    ['<c t="str"><f>""</f><v></v></c>', 'null'],
    ['<c t="d"><v>2026-03-14T09:30:00Z</v></c>', '"2026-03-14T09:30:00Z"'],
    ['<c t="inlineStr"><v>a</v><is><t>a</t></is></c>', '"a"'],
    [inline('<![CDATA[</row>]]>_x005F_x000D_'), '"</row>_x000D_"'],
    [
      '<c t="inlineStr"><is><r><t>東</t></r><r><t>京</t></r><rPh><t>トウ</t></rPh></is></c>',
      '"東京"',
    ],
  ])('%s is %s', async (cell, json) => {
    expect(await landed(handWritten(HEADER + rowWith(cell)))).toBe(`{"id":1,"value":${json}}\n`);
  });

  test.each<[number, string, unknown, boolean?]>([
    [46095, 'dd/mm/yyyy', '2026-03-14'],
    [44633, 'mm-dd-yy', '2026-03-14', true],
    [0, 'd mmm yyyy', '1904-01-01', true],
    [59, 'd mmm yyyy', '1900-02-28'],
    [61, '[$-409]mmmm d, yyyy;@', '1900-03-01'],
    [46095.395833333336, 'yyyy-mm-dd', '2026-03-14T09:30:00'],
    [46095, 'yyyy-mm-dd hh:mm', '2026-03-14T00:00:00'],
    [0.39583912037, 'hh:mm:ss.000', '09:30:00.500'],
    [1.5, '[h]:mm', '36:00:00'],
    [1234, '00000', '01234'],
    [12345678, '000\\-00\\-0000', '012-34-5678'],
    [0.155, '0%', 0.155],
    [5, '0 "days"', 5],
    [1234.5, '[Red]#,##0.00 [$€-407]', 1234.5],
  ])('%d as %s is %j', async (serial, format, value, date1904 = false) => {
    const book = await workbookOf(
      [
        ['id', 'value'],
        [1, serial],
      ],
      (sheet, { properties }) => {
        sheet.getCell('B2').numFmt = format;
        properties.date1904 = date1904;
      }
    );
    expect(await recordsOf(book)).toEqual([{ id: 1, value }]);
  });

  test('an error, a formula with no result and a day that never was reject their rows', async () => {
    const cells = [
      { error: '#N/A' },
      { formula: '1/0', result: { error: '#DIV/0!' } },
      { formula: 'A1' },
      60,
      '#N/A',
    ];
    const book = await workbookOf(
      [['id', 'value'], ...cells.map((cell, id) => [id, cell])],
      (sheet) => {
        sheet.getCell('B5').numFmt = 'yyyy-mm-dd';
      }
    );
    const table = await tableOf(book);
    expect(faultsOf(table)).toEqual([2, 3, 4, 5].map((line) => [line, 'xlsx_error_cell']));
    expect(table.rejected[2].message).toMatch(/line 4, column "value" is a formula/);
    expect(parsed(textOf(table.stored))).toEqual([{ id: 4, value: '#N/A' }]);
  });

  test('take the types of the contract, and CSV settings apply only to text', async () => {
    const properties = {
      sku: { type: 'string' },
      price: { type: 'number' },
      count: { type: 'integer' },
      at: { type: 'string', format: 'date-time' },
    };
    const at = new Date('2026-03-14T09:30:00Z');
    const book = await workbookOf([
      ['SKU', 'Price', 'Count', 'At'],
      [420, 1.234, '7', at],
      ['a', '1.234,5', 8, at],
      ['b', 1, 1.234, at],
    ]);
    const csv = { decimal: ',', delimiter: ';', timeZone: 'Europe/Paris' } as const;
    const table = await tableOf(book, { schema: { properties }, settings: { csv } });
    expect(parsed(textOf(table.stored))).toEqual([
      { sku: '420', price: 1.234, count: 7, at: '2026-03-14T09:30:00+01:00' },
      { sku: 'a', price: 1234.5, count: 8, at: '2026-03-14T09:30:00+01:00' },
    ]);
    expect(faultsOf(table)).toEqual([[4, 'csv_invalid_cell']]);
  });

  test('that are numbers do not settle the decimal mark of text', async () => {
    const book = await workbookOf([
      ['id', 'price'],
      [1, 2.5],
      [2, '1.234'],
    ]);
    const table = await tableOf(book, { schema: { properties: { price: { type: 'number' } } } });
    expect(faultsOf(table)).toEqual([[3, 'csv_ambiguous_cell']]);
  });
});

describe('the table', () => {
  const report = [
    ['Sales, March'],
    ['Printed', new Date('2026-03-14')],
    [],
    [null, 'Item', 'Unit\nprice', 'Count'],
    [null, 'two\nlines', 1.5, 2],
    [null, 'b', 2.25],
    [null, 'Total', { formula: 'SUM(C5:C6)', result: 3.75 }, 2],
  ];

  test('lies below titles and above totals, and its lines are the numbers of the rows', async () => {
    const book = await workbookOf(report, (sheet) => sheet.mergeCells('A1:D1'));
    const table = await tableOf(book);
    expect(parsed(textOf(table.stored))).toEqual([
      { Item: 'two\nlines', 'Unit price': 1.5, Count: 2 },
      { Item: 'b', 'Unit price': 2.25, Count: null },
    ]);
    expect([[...table.lines], faultsOf(table)]).toEqual([[5, 6], [[7, 'csv_totals_row']]]);
    expect(
      (await tableOf(book, { settings: { csv: { totals: 'skip', headerLine: 4 } } })).rejected
    ).toEqual([]);
  });

  test('is checked against the count and the sum in its trailer', async () => {
    const trailer = { label: 'END', count: 2, sum: { of: 'price', at: 3 } };
    const context = { settings: { csv: { trailer, decimal: ',' as const } } };
    const rows = [
      ['item', 'id', 'price'],
      ['a', 1, 1.125],
      ['b', 2, '2,5'],
    ];
    expect(await recordsOf(await workbookOf([...rows, ['END', 2, 3.625]]), context)).toHaveLength(
      2
    );
    const short = await workbookOf([...rows, ['END', 2, 4.625]]);
    expect((await refusal(short, context)).code).toBe('csv_trailer_mismatch');
  });

  test('gives an excerpt for quarantine that reads the same by itself', async () => {
    const table = await tableOf(await workbookOf(report));
    const { body, contentType } = table.excerpt([5, 6]);
    const settings = { format: 'xlsx', csv: { delimiter: ';' } } as const;
    expect(await landed(body, { contentType, settings })).toBe(textOf(table.stored));
  });

  test('is refused without a header, and when another follows', async () => {
    expect(
      (
        await refusal(
          await workbookOf([
            [1, 2.5],
            [2, 3.5],
            [3, 4.5],
          ])
        )
      ).code
    ).toBe('csv_ambiguous_layout');
    const rows = Array.from({ length: 200 }, (_, n) => [n, n / 2]);
    const two = await workbookOf([
      ['id', 'price'],
      ...rows,
      [],
      ['region', 'share'],
      ['N', 1],
      ['S', 2],
    ]);
    expect(await refusal(two)).toMatchObject({ code: 'csv_several_tables', line: 203 });
  });

  test('loses no value that lies beside it, far down', async () => {
    const rows = Array.from({ length: 3000 }, (_, n) => [
      n,
      'a',
      ...(n === 2900 ? [null, 'note'] : []),
    ]);
    expect(faultsOf(await tableOf(await workbookOf([['id', 'v'], ...rows])))).toEqual([
      [2902, 'csv_ragged_row'],
    ]);
  });
});

describe('the sheet', () => {
  test('is the only one with data, or the one that is named', async () => {
    const one = await workbookOf([], (_, book) => book.addWorksheet('B').addRows([['id'], [1]]));
    expect(await recordsOf(one)).toEqual([{ id: 1 }]);
    const two = await workbookOf([['id'], [1]], (_, book) => {
      book.addWorksheet('Empty').getCell('A1').numFmt = '0.0';
      book.addWorksheet('Returns').addRows([['id'], [2]]);
    });
    expect(await refusal(two)).toMatchObject({
      code: 'xlsx_unknown_sheet',
      message: expect.stringContaining(': "Orders", "Returns". '),
    });
    const named = (sheet: string) => ({ settings: { xlsx: { sheet } } });
    expect(await recordsOf(two, named('returns'))).toEqual([{ id: 2 }]);
    expect((await refusal(two, named('X'))).message).toContain('"Orders", "Empty", "Returns"');
    expect((await refusal(two, named('Empty'))).code).toBe('empty_body');
  });

  test('is read on from any checkpoint, also under other compression', async () => {
    const rows = Array.from(
      { length: 4000 },
      (_, n) =>
        `<x:row r="${2 * n + 2}"><x:c><x:v>${n}</x:v></x:c>${inline(`é😀\r\n${n}`)}</x:row>\r\n`
    );
    const book = handWritten(HEADER + rows.join(''), {
      x: 'x:',
      prolog: '\ufeff<?xml version="1.0"?>\r\n',
    });
    const whole = await landed(book);
    expect(parsed(whole)).toEqual(rows.map((_, id) => ({ id, value: `é😀\n${id}` })));
    for (const file of [book, gzipSync(book), zip({ 'a.xlsx': book })]) {
      const { text, steps } = await inSteps(file);
      expect(text).toBe(whole);
      expect(steps).toBeGreaterThan(10);
    }
  });

  test('goes by the bytes, and not by what the file is called', async () => {
    expect((await read(await workbookOf([['id'], [1]]), { contentType: 'text/csv' })).format).toBe(
      'xlsx'
    );
    expect((await read('id,v\n1,2\n', { contentType: XLSX })).format).toBe('csv');
  });
});

describe('what cannot be read', () => {
  const compound = (stream: string) =>
    Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.from(`${stream}\0`, 'utf16le')]);
  const long = `<si><t>${'a'.repeat(2 ** 20)}</t></si>`;
  test.each<[string, string, () => Uint8Array]>([
    ['unknown_format', 'Save As', () => compound('Workbook')],
    ['unknown_format', 'has a password', () => compound('EncryptedPackage')],
    [
      'unsupported_compression',
      '.xlsb',
      () => zip({ '[Content_Types].xml': '', 'xl/workbook.bin': '' }),
    ],
    ['invalid_compression', 'cut short', () => handWritten(HEADER).subarray(0, -30)],
    ['invalid_workbook', 'list of sheets', () => zip({ 'xl/workbook.xml': '<a/>' })],
    [
      'invalid_workbook',
      'well-formed',
      () => handWritten(rowWith(inline('&e;')), { prolog: '<!DOCTYPE a [<!ENTITY e "x">]>' }),
    ],
    [
      'invalid_workbook',
      'text that is missing',
      () => handWritten(rowWith('<c t="s"><v>0</v></c>')),
    ],
    ['invalid_workbook', 'rows are out of order', () => handWritten('<row r="2"/><row r="2"/>')],
    ['invalid_workbook', 'cells are out of order', () => handWritten(rowWith('<c r="A1"/>'))],
    ['payload_too_large', 'rows', () => handWritten('<row r="99999999"/>')],
    ['payload_too_large', 'distinct text', () => handWritten(HEADER, { strings: long.repeat(33) })],
    [
      'csv_row_too_long',
      'Row 1',
      () => handWritten(rowWith('<c t="s"><v>0</v></c>'), { strings: long }),
    ],
  ])('gets %s, with "%s"', async (code, words, body) => {
    expect(await refusal(body())).toMatchObject({ code, message: expect.stringContaining(words) });
  });
});

const python = ['python3', '/usr/bin/python3'].find(
  (program) => spawnSync(program, ['-c', 'import openpyxl, xlsxwriter']).status === 0
);

describe.skipIf(!python)('a workbook gives the same records when written by', () => {
  const openpyxl = (options: string, setup = '') => `
book = openpyxl.Workbook(${options})
${setup}
sheet = book.create_sheet('Orders')
for row in rows: sheet.append(row)
book.save(out)`;
  const xlsxwriter = (options: string) => `
book = xlsxwriter.Workbook(out, {${options}})
sheet = book.add_worksheet()
formats = [book.add_format({'num_format': id}) for id in [49, 4, 0, 14, 22, 21]]
for y, row in enumerate(rows):
  for x, value in enumerate(row): sheet.write(y, x, value, formats[x])
book.close()`;
  test.each([
    ['openpyxl', openpyxl('')],
    ['openpyxl, streaming', openpyxl('write_only=True')],
    ['openpyxl, with ISO dates', openpyxl('iso_dates=True')],
    ['openpyxl, from 1904', openpyxl('', 'book.epoch = datetime(1904, 1, 1)')],
    ['XlsxWriter', xlsxwriter('')],
    ['XlsxWriter, streaming from 1904', xlsxwriter("'constant_memory': True, 'date_1904': True")],
  ])('%s', async (_, script) => {
    const book = execFileSync(python as string, [
      '-c',
      `
import io, sys, openpyxl, xlsxwriter
from datetime import date, datetime, time
out = io.BytesIO()
rows = [['sku', 'price', 'paid', 'day', 'at', 'opens'],
  ['007 \\u00e9\\n', 1.1, True, date(2026, 3, 14), datetime(2026, 3, 14, 23, 59, 59), time(9, 30)]]
${script}
sys.stdout.buffer.write(out.getvalue())`,
    ]);
    expect(await recordsOf(book)).toEqual([
      {
        sku: '007 é\n',
        price: 1.1,
        paid: true,
        day: '2026-03-14',
        at: '2026-03-14T23:59:59',
        opens: '09:30:00',
      },
    ]);
  });
});
