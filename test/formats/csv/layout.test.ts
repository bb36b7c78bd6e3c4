import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { describe, expect, test } from 'vitest';
import { looksLikeCsv } from '../../../src/formats/csv/detect.ts';
import { decodeCsv } from '../../../src/formats/csv/index.ts';
import { corpusFiles, corpusPath, hasCorpus } from '../../support/corpus.ts';
import { read, refusalOf, schemaOf, textOf } from './support.ts';

const CLEAN = 'sku,name,qty\n00420,Nut,3\nB7,Bolt,12\n';
const RECORDS = '{"name":"Nut","qty":"3","sku":"00420"}\n{"name":"Bolt","qty":"12","sku":"B7"}\n';
const withDelimiter = (delimiter: string) => CLEAN.replaceAll(',', delimiter);

describe('a file as people save it gives the records of the clean one', () => {
  test.each(
    Object.entries({
      clean: CLEAN,
      semicolons: withDelimiter(';'),
      tabs: withDelimiter('\t'),
      pipes: withDelimiter('|'),
      'a space after each comma': withDelimiter(', '),
      'spaces around each pipe': withDelimiter(' | '),
      'spaces before quotes': 'sku, "name", qty\n00420, "Nut", 3\nB7, "Bolt", 12\n',
      'sep=': `sep=;\r\n${withDelimiter(';')}`,
      'sep= of a rare delimiter': `\ufeff"sep=^"\n${withDelimiter('^')}`,
      'a byte order mark before a quote': `\ufeff${CLEAN.replace(/\w+/g, '"$&"')}`,
      CRLF: CLEAN.replaceAll('\n', '\r\n'),
      CR: CLEAN.replaceAll('\n', '\r'),
      'CR CR LF': CLEAN.replaceAll('\n', '\r\r\n'),
      'mixed line ends': CLEAN.replace('\n', '\r\n'),
      'no final line end': CLEAN.trimEnd(),
      'Ctrl-Z': `${CLEAN}\x1a`,
      'empty rows': `\n,,\n${CLEAN.replaceAll('\n', '\n \n,,\n"","",""\n')}`,
      'a title': `Stock\n${CLEAN}`,
      'a title with a comma': `Stock, March\n\n${CLEAN}`,
      'a title with a comma over semicolons': `Stock, March\n${withDelimiter(';')}`,
      'a title as wide as the table': `Stock, March 3, 2025\n${CLEAN}`,
      'padded titles': `Stock,,\nDate:,2025-03-04,\n,,\n${CLEAN}`,
      'a quoted title': `"Stock, all sites",,\n${CLEAN}`,
      'a preamble': `Account,123\nFrom,2025-03-01\nTo,2025-03-31\nBy,Al\n\n${CLEAN}`,
      comments: `# stock\n# by site, name\n${CLEAN}`,
      'stray spaces in the header': CLEAN.replace('sku,name,qty', ' sku ,name\u00a0, qty'),
      'spaces after the commas of the header': CLEAN.replace('sku,name,qty', 'sku, name, qty'),
      'trailing delimiters': CLEAN.replaceAll('\n', ',,\n'),
      'a trailing delimiter in the header': CLEAN.replace('\n', ',\n'),
      'trailing delimiters in the rows': CLEAN.replace(/\d\n/g, (end) => `${end[0]},\n`),
      'an empty first column': CLEAN.replace(/^(?=.)/gm, ','),
      'a repeated header': CLEAN.replace('B7', '\ufeff"SKU",name,qty\nB7'),
    })
  )('%s', (_, text) => {
    expect(read(text)).toMatchObject({ ndjson: RECORDS, rejected: [] });
  });
});

test('spaces after commas are dropped, though none stands before a quote', () => {
  expect(read('id, name, note\n1, Al,"a, b"\n2, Bo,"12"" pipe"\n').records).toEqual([
    { id: '1', name: 'Al', note: 'a, b' },
    { id: '2', name: 'Bo', note: '12" pipe' },
  ]);
});

test.skipIf(!hasCorpus)('reads csv-spectrum', () => {
  const files = corpusFiles('csv-spectrum/csvs', /\.csv$/);
  expect(files).toHaveLength(12);
  for (const file of files) {
    const json = corpusPath('csv-spectrum/json', basename(file).replace('.csv', '.json'));
    // The suite's two files disagree on this phone number.
    const expected = readFileSync(json, 'utf8').replace('"1234567890"', '"2095257564"');
    expect(read(readFileSync(file, 'utf8')).records, file).toEqual([JSON.parse(expected)].flat());
  }
});

describe('the header', () => {
  const schema = schemaOf({ order_id: { type: 'integer' }, Name: { type: 'string' } });

  test("takes the contract's spelling, and keeps its own without one", () => {
    const text = ' ORDER ID ;name;Extra\n7;x;y\n';
    expect(read(text, {}, schema).records).toEqual([{ order_id: 7, Name: 'x', Extra: 'y' }]);
    expect(read(text).records).toEqual([{ 'ORDER ID': '7', name: 'x', Extra: 'y' }]);
    expect(read('name,Name\na,b\n', {}, schema).records).toEqual([{ name: 'a', Name: 'b' }]);
  });

  test('is found by the contract under any title', () => {
    expect(read('Orders,March\norder_id,name\n7,x\n', {}, schema).lines).toEqual([3]);
  });

  test('may hold years, dates, and names that JavaScript objects have', () => {
    expect(read('land,2024,2025\nFR,1,2\n').records).toEqual([
      { land: 'FR', 2024: '1', 2025: '2' },
    ]);
    expect(read('x,2025-01-01,2025-02-01\nFR,1,2\n').lines).toEqual([2]);
    expect(read('__proto__,"a""b"\n1,2\n').ndjson).toBe('{"__proto__":"1","a\\"b":"2"}\n');
  });

  test('names a nameless column by its place', () => {
    expect(read(',a\n0,x\n,y\n').records).toEqual([{ column_1: '0', a: 'x' }, { a: 'y' }]);
    expect(read('a,b,\nx,1,note\n').records).toEqual([{ a: 'x', b: '1', column_3: 'note' }]);
  });

  test('can be set, replaced or absent', () => {
    expect(read('x,y\na,b\n1,2\n', { headerLine: 2 }).records).toEqual([{ a: '1', b: '2' }]);
    expect(read('a,a\n1,2\n', { columns: ['a', 'b'] }).records).toEqual([{ a: '1', b: '2' }]);
    expect(read('1;2\n3;4\n', { headerLine: 0, columns: ['a', 'b'] }).lines).toEqual([1, 2]);
  });

  test('alone gives no records', () => {
    expect(read('a,b\n')).toMatchObject({ records: [], rejected: [] });
    expect(read('Stock\na,b,c\n')).toMatchObject({ records: [], rejected: [] });
  });

  test.each([
    ['a,b, a\n1,2,3\n', /invalid_header: Columns 1 and 3 are both named "a".*csv\.columns/],
    ['a,"b\n1,2\n', /invalid_header: The header on line 1 opens a quote/],
    [',,\n\n', /invalid_header: The file has no header/],
    ['a,b\n1,2\nb,a\n2,1\n', /invalid_header: Line 3 repeats the header in another order/],
    ['A7,3\nB2,4\n', /ambiguous_layout: Line 1 does not look like a header.*csv\.headerLine/],
    ['a,b;c\n1,2;3\n', /ambiguous_layout: .*csv\.delimiter/],
    ['Exported,2025-03-04\nsku,qty\nA,3\n', /ambiguous_layout: .*line 1 or line 2.*headerLine/],
    ['name\nSmith, John\nDoe, Jane\n', /ambiguous_layout/],
    [`${'a,'.repeat(20_000)}b\n`, /more than 16384 columns/],
  ])('refuses case %# by name', (text, message) => {
    expect(refusalOf(text)).toMatch(message);
  });
});

describe('rows are never skipped as titles', () => {
  const rows = (count: number, row: string) => row.repeat(count);
  test.each(
    Object.entries({
      'above a note beside the table':
        'name,zip,\nAl,10115,\nCy,SW1A,abroad\nDi,80331,\nEd,50667,\n',
      'above a note after an empty row': 'name,city,\nAl,Paris,\n\nCy,Oslo,check\nDi,Bern,\n',
      'above many notes':
        'name,city,qty,\nAl,Rome,1,\nCy,Oslo,n/a,ask\nDi,Bern,4,ok\nEd,Riga,5,ok\n',
      'in a narrower table': `a,b,c\n${rows(3, 'x,y,z\n')}\nd,e,f,g\n${rows(9, 'x,1,2,3\n')}`,
      'in a wider table': `a,b,c,d\n${rows(3, 'x,1,2,3\n')}\ne,f,g\n${rows(9, 'x,1,2\n')}`,
      'in two columns above a summary': `sku,qty\n${rows(3, 'A,3\n')}\nof,count,sum\nqty,3,9\n`,
      'in two columns of text': `name,city|land\n${rows(30, 'Al,Rome\n')}\nof,count,sum\nall,3,9\n`,
    })
  )('%s', (_, text) => {
    expect(refusalOf(text)).toMatch(/ambiguous_layout: The header may be line 1 or line \d+/);
    expect(read(text, { headerLine: 1 }).lines[0]).toBe(2);
  });

  test("in a table with fewer of the contract's names than the next", () => {
    const schema = schemaOf({ id: {}, name: {}, qty: {} });
    expect(refusalOf('ID,Name\n1,Al\nID,Name,Qty\n2,Bo,3\n', {}, schema)).toMatch(
      /line 1 or line 3/
    );
    expect(read('ID,Name\nID,Name,Qty\n2,Bo,3\n', {}, schema).lines).toEqual([3]);
  });

  test('under names that end with a colon', () => {
    expect(read('Name:,Age:\nAl,unknown\nBo,3\nCy,4\n').lines).toEqual([2, 3, 4]);
  });

  test('but a preamble is, though it has a third cell and more lines than the table', () => {
    const text =
      'Account;X\nBalance;1.50;EUR\nBank;Y\nBy;Z\nOf;W\n\nday;to;sum;of\n3.3.2025;A;1;B\n';
    expect(read(text)).toMatchObject({ lines: [8], rejected: [] });
  });

  test('and so is a summary of labels and amounts', () => {
    const summary = `Description,,Amount\n${rows(4, 'Balance,,1.00\n')}\n`;
    const text = `${summary}day,text,amount,balance\n${rows(6, '2025-03-14,Pay,1,2\n')}`;
    expect(read(text)).toMatchObject({ lines: [8, 9, 10, 11, 12, 13], rejected: [] });
  });
});

test.each([
  ['\ufeff\n<!DOCTYPE html>\n<html>\n<p>Log in, please</p>\n', /invalid_header: .*HTML or XML/],
  ['<?xml version="1.0"?>\n<Workbook>\n', /invalid_header: .*HTML or XML/],
  ['<table><tr><td>a</td></tr>\n<tr><td>1</td></tr>\n', /invalid_header: .*HTML or XML/],
  ['```csv\nid,name\n1,Al\n```\n', /invalid_header: .*code fence/],
  ['\ufeff\r\n```\r\nid\r\n1\r\n```', /invalid_header: .*code fence/],
  ['"id,name"\n"1,Al"\n"2,Bo"\n', /ambiguous_layout: Each row is one cell.*",".*csv\.delimiter/],
  ['id^name\n1^Al\n', /ambiguous_layout: Each row is one cell.*"\^"/],
  ['id\x01name\n1\x01Al\n', /ambiguous_layout: Each row is one cell/],
  ["'id','name'\n'1','Al'\n", /ambiguous_layout: .*csv\.quote/],
])('what only passes for a table is refused: %j', (text, message) => {
  expect(refusalOf(text)).toMatch(message);
});

test('a setting, or a sign in the header alone, settles what passes for a table', () => {
  expect(read('"a,b"\n"1,2"\n', { delimiter: ',' }).records).toEqual([{ 'a,b': '1,2' }]);
  expect(read('m^2\n12\n').records).toEqual([{ 'm^2': '12' }]);
  expect(read('"Last, first"\n"Doe, Jo"\n').records).toEqual([{ 'Last, first': 'Doe, Jo' }]);
  expect(read("'a','b'\n'1','2'\n", { quote: "'" }).records).toEqual([{ a: '1', b: '2' }]);
  expect(read('<TICKER>,<DATE>\nA,1\n').lines).toEqual([2]);
});

describe('the delimiter', () => {
  test('is not a decimal comma, or a comma in a name', () => {
    expect(read('a;b\n1,5;2,5\n3,5;4,5\n').records[0]).toEqual({ a: '1,5', b: '2,5' });
    expect(read('sku;Preis, netto\nA;1,5\n').records).toEqual([
      { sku: 'A', 'Preis, netto': '1,5' },
    ]);
    expect(read('id,tags\n1,a|b|c\n2,d|e|f\n3,g|h|i\n').records).toHaveLength(3);
  });

  test('is not the decimal comma of a balance above the header', () => {
    const preamble =
      'Umsatz;Giro\nKonto;DE12\nSaldo;1.234,56;EUR\nLimit;500,00\nFrei;7,50\nBank;X\n';
    const text = `${preamble}\nTag;Text;Betrag;Art\n${'03.03.2025;Miete;-12,50;SEPA\n'.repeat(6)}`;
    expect(read(text)).toMatchObject({ lines: [9, 10, 11, 12, 13, 14], rejected: [] });
  });

  test('may be absent', () => {
    expect(read('name\nAl\nname\na;b\n', { otherTables: 'keep' }).records).toEqual(
      ['Al', 'name', 'a;b'].map((name) => ({ name }))
    );
    expect(read('n\n1,5\n2\n').rejected).toEqual([[2, 'csv_ragged_row']]);
  });

  test('is a tab in TSV', () => {
    const tsv = (text: string) => textOf(decodeCsv(Buffer.from(text), { format: 'tsv' }).value);
    expect(tsv('a,b\tc\n1,2\t3\n')).toBe('{"a,b":"1,2","c":"3"}\n');
    expect(tsv('name\nSmith, John\nDoe, Jane\n')).toBe(
      '{"name":"Smith, John"}\n{"name":"Doe, Jane"}\n'
    );
  });
});

test('detection takes tables, and leaves prose, JSON and YAML', () => {
  const tables = [CLEAN, withDelimiter('\t'), `Stock\n${CLEAN}B9,Wa`, 'sep=;\na\n', 'a,b;c\n1,2;3'];
  expect(tables.filter((text) => !looksLikeCsv(text))).toEqual([]);
  const others = [
    'Hello, world',
    'one\ntwo\n',
    '{"a":1,\n"b":2,\n',
    'a: 1, 2\nb: 3, 4\n',
    '- a, b\n- c, d\n',
    'note: |\n  a,b\n  c,d\n',
  ];
  expect(others.filter(looksLikeCsv)).toEqual([]);
});
