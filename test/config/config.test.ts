import { expect, it } from 'vitest';
import { parseStream } from '../../src/lake/stream.ts';
import { parseConfigFile } from '../../src/operations/config/parse.ts';
import { settingsOf } from '../../src/operations/config/stream-settings.ts';

it('takes each setting from the narrowest pattern that has it', () => {
  const streams = {
    'shop/orders': { format: 'csv' },
    '*': { format: 'json', charset: 'utf-8' },
    'shop/*': { charset: 'windows-1252' },
  };
  const config = parseConfigFile(JSON.stringify({ streams }), 'c.json').config;
  const of = (name: string) => settingsOf(config, parseStream(name));
  expect(of('shop/orders')).toEqual({ format: 'csv', charset: 'windows-1252' });
  expect(of('shopping/orders')).toEqual({ format: 'json', charset: 'utf-8' });
});

it.each([
  [
    'streams:\n  a/b:\n    fromat: csv\n',
    'c.yaml:3:5: streams.a/b.fromat: There is no such setting',
  ],
  ['streams:\n  a/b:\n    format: xls\n', 'c.yaml:3:5: streams.a/b.format: '],
  ['streams:\n  orders: {}\n', 'c.yaml:2:3: streams.orders: Write a stream as source/type'],
  ['streams:\n  a/b: {}\n  a/b: {}\n', 'c.yaml:3:3: '],
])('names the place of the fault in %j', (text, message) => {
  expect(() => parseConfigFile(text, 'c.yaml')).toThrow(message);
});

it('keeps the wider contract when a stream sets only its mode', () => {
  const streams = {
    'shop/*': { contract: { file: 'a.json', mode: 'observe' } },
    'shop/orders': { contract: { mode: 'enforce' } },
    'shop/carts': { contract: { subject: 'carts' } },
  };
  const config = parseConfigFile(JSON.stringify({ streams }), 'c.json').config;
  const of = (name: string) => settingsOf(config, parseStream(name)).contract;
  expect(of('shop/orders')).toEqual({ file: 'a.json', mode: 'enforce' });
  expect(of('shop/carts')).toEqual({ subject: 'carts', mode: 'observe' });
});
