import { expect, test } from 'vitest';
import { secretsNamedIn } from '../../src/apps/status/secrets.ts';
import { parseConfigFile } from '../../src/operations/config/parse.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { compare } from '../../src/sources/pulls/api/incremental.ts';
import { fits } from '../../src/sources/pulls/ftp/pattern.ts';

const pull = { stream: 'shop/orders', url: 'https://api.example.com/orders' };
const parse = (pulls: object) => parseConfigFile(JSON.stringify({ pulls }), 'lakegate.json').config;

test.each([
  [{ url: 'http://api.example.com/' }, 'Expected https://'],
  [{ url: 'https://user:password@api.example.com/' }, 'no user or password'],
  [{ url: 'sftp://files.example.com/' }, 'Expected https://'],
  [{ headers: { Authorization: 'Bearer x' } }, 'holds no credential'],
  [{ auth: { type: 'bearer', secret: 'sk_live_1' } }, 'not its value'],
  [{ paging: 'cursor' }, 'Say where the cursor is'],
  [{ schedule: 'hourly' }, 'five cron fields'],
  [{ after: 'nobody' }, 'There is no pull nobody'],
  [{ after: 'a' }, 'in a cycle: a'],
  [{ pattern: '*.csv' }, 'a setting of FTP pulls'],
  [{ url: 'ftps://files.example.com/', paging: 'link' }, 'a setting of HTTP pulls'],
  [{ parameters: { id: '/id' } }, 'Name their pull in after'],
])('refuses %j', (settings, message) => {
  expect(() => parse({ a: { ...pull, ...settings } })).toThrow(message);
});

test('refuses a longer cycle, and takes a chain', () => {
  const chain = { b: { ...pull, after: 'a' }, c: { ...pull, after: 'b' } };
  expect(() => parse({ a: { ...pull, after: 'c' }, ...chain })).toThrow('cycle: a, c, b');
  expect(Object.keys(parse({ a: pull, ...chain }).pulls ?? {})).toHaveLength(3);
});

test("the doctor finds a pull's secret", () => {
  const config = parse({ a: { ...pull, paging: 'link', auth: { type: 'bearer', secret: 'KEY' } } });
  expect(secretsNamedIn(configSchema, config)).toContain('KEY');
});

test.each([
  ['9', '10'],
  ['9007199254740992', '9007199254740993'],
  ['2026-03-01T10:00:00+02:00', '2026-03-01T09:00:00Z'],
  ['2026-03-01T09:00:00Z', '2026-03-01T09:00:00.000001Z'],
  ['2026-03-01', '2026-03-01 00:00:01'],
  ['evt_a', 'evt_b'],
])('the cursor %s comes before %s', (a, b) => {
  expect([compare(a, b), compare(b, a), compare(a, a)]).toEqual([-1, 1, 0]);
});

test('a pattern has * and ?, and no other special character', () => {
  const names = ['a.csv', 'A.CSV', 'ab.csv', 'a.csv.done', 'axcsv', '(a).csv'];
  expect(names.filter((name) => fits('?.csv', name))).toEqual(['a.csv', 'A.CSV']);
  expect(names.filter((name) => fits('(*).*', name))).toEqual(['(a).csv']);
  expect(fits(`${'*a'.repeat(30)}b`, 'a'.repeat(250))).toBe(false);
});
