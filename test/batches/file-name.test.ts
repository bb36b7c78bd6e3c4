import { expect, test } from 'vitest';
import { parseFileName } from '../../src/sources/batches/corrections/file-name.ts';

const parse = (name: string) => parseFileName(name, '2027-01-04T10:00:00Z');

test.each([
  ['a-2027-01-03.csv', '2027-01-03T00:00:00', true],
  ['a_2027_1_3.csv', '2027-01-03T00:00:00', true],
  ['2027/01/03/a.csv', '2027-01-03T00:00:00', true],
  ['a20270103.csv', '2027-01-03T00:00:00', true],
  ['a_20270103_061500.csv', '2027-01-03T06:15:00', true],
  ['a_20270103061500.csv', '2027-01-03T06:15:00', true],
  ['a-2027-01-03T06-15-00.123Z.csv', '2027-01-03T06:15:00', true],
  ['a 01.11.2026.csv', '2026-11-01T00:00:00', true],
  ['a 12.01.2026.csv', '2026-12-01T00:00:00', true],
  ['a 05.03.2026.csv', '2026-03-05T00:00:00', true],
  ['a-2027-01-03T06:15:00-03:30.csv', '2027-01-03T09:45:00', true],
  ['a 01-03-2027.csv', '2027-01-03T00:00:00', true],
  ['a 03-01-2027.csv', '2027-01-03T00:00:00', true],
  ['a_31122026.csv', '2026-12-31T00:00:00', true],
  ['a 3 Jan 2027.csv', '2027-01-03T00:00:00', true],
  ['store12_Dec2026.csv', '2026-12-01T00:00:00', true],
  ['a03JAN2027.csv', '2027-01-03T00:00:00', true],
  ['a_03JAN2027.csv', '2027-01-03T00:00:00', true],
  ['a January 3, 2027.csv', '2027-01-03T00:00:00', true],
  ['a Dezember 2026.csv', '2026-12-01T00:00:00', true],
  ['a-2026-12.csv', '2026-12-01T00:00:00', true],
  ['a-2026-Q4.csv', '2026-10-01T00:00:00', true],
  ['a-2026-W02.csv', '2026-01-08T00:00:00', true],
  ['a_2026-12-01_2026-12-31.csv', '2026-12-31T00:00:00', true],
  ['store_20240117.csv', '2024-01-17T00:00:00', false],
  ['a_270103.csv', '2027-01-03T00:00:00', false],
  ['a_1798970400.csv', '2027-01-03T10:00:00', false],
  ['customer-12345678.csv', undefined, false],
  ['orders 2027.csv', undefined, false],
  ['part-000123.csv', undefined, false],
])('%s has the date %s; sure: %s', (name, date, isSure) => {
  const parsed = parse(name);
  expect([parsed.date?.time, parsed.hasSureDate]).toEqual([date && Date.parse(`${date}Z`), isSure]);
});

test('four digits after a date may be a store, so they stay in the undated name', () => {
  const [a, b, next] = ['s_20270103_1001', 's_20270103_1002', 's_20270104_1001'].map(parse);
  expect(a.undated).toBe(next.undated);
  expect(a.undated).not.toBe(b.undated);
  expect(a.looselyUndated).toBe(b.looselyUndated);
});

test.each([
  ['Sales-2027-01-03.CSV.gz', false],
  ['sales-2027-01-03.csv.br', false],
  ['sales_20270103.csv', false],
  ['sales-2027-01-03 (1).csv', false],
  ['sales-2027-01-03_v2.csv', false],
  ['Copy of sales-2027-01-03 FINAL.csv', false],
  ['sales-2027-01-03_corrected.csv', true],
  ['CORRECTION2_sales-2027-01-03.csv', true],
  ['salesFixed-2027-01-03.csv', true],
  ['corrections/sales-2027-01-03.csv', true],
  ['sales_re-sent_2027-01-03.csv', true],
])('%s is a version of sales-2027-01-03.csv; it says that it corrects: %s', (name, corrects) => {
  const { original, saysCorrected } = parse(name);
  expect([original, saysCorrected]).toEqual([parse('sales-2027-01-03.csv').original, corrects]);
});

test.each(['sales-2027-01-04.csv', 'sales_prefix-2027-01-03.csv', 'sales-2027-01-03-2.csv'])(
  '%s is not',
  (name) => expect(parse(name).original).not.toBe(parse('sales-2027-01-03.csv').original)
);
