import { expect, it } from 'vitest';
import { parseConfigFile } from '../../src/operations/config/parse.ts';

const stream = (lines: string) => `streams:\n  a/b:\n    ${lines}\n`;

it.each([
  [stream('fromat: csv'), /^c:3:5: .*Did you mean format\?/],
  [stream('max_rejected: 3'), /^c:3:5: .*Did you mean maxRejected\?/],
  [stream('format: CSV'), /^c:3:5: .*Did you mean csv\? Give one of .*json/],
  [
    stream('contract:\n    file: a.json'),
    /^c:3:5: .*This is empty.*\nc:4:5: .*belongs under streams\.\*\.contract/,
  ],
  [stream('zzzzzz: 1'), /^c:3:5: .*Here you can set .*contract/],
  [stream('supersede: no'), /^c:3:5: .*Give one of true, same-name, false/],
  [stream('mapping:\n      fields:\n        a: { form: b }'), /^c:5:14: .*Did you mean from\?/],
  [stream('mapping:\n      fields:\n        7: [b]'), /^c:5:9: .*Give text.*Or: Give settings/],
  [stream('due: {}'), /^c:3:5: .*due.schedule: This is missing/],
  ['stream: {}', /^c:1:1: .*Did you mean streams\?/],
  ['a/b: {}', /^c:1:1: .*Indent it under streams/],
  ['streams:\n  */orders: {}', /^c:2:3: .*Put it in quotes$/],
  ['streams:\n  *: {}', /^c:2:3: .*Put it in quotes$/],
  [stream('<<: 3'), /^c:3:5: Merge settings, or an alias/],
  [stream('key: &k id\n    <<: [{}, *k]'), /^c:4:5: Merge settings, or an alias/],
  ['streams: {}\n---\nstreams: {}', /^c:2:1: .*Remove this ---$/],
  ['- a', /^c:1:1: Give settings/],
  ['sinks:\n  s: { type: web-hook }', /^c:2:8: .*Did you mean webhook\?/],
  [stream('deliver: [nowhere]'), /^c:3:15: .*No sink is named nowhere/],
  [
    'pulls:\n  p:\n    stream: a/b\n    url: https://api.test\n    provider: x',
    /^c:5:5: .*No provider is named x/,
  ],
])('%j is told its place and its fix', (text, message) => {
  expect(() => parseConfigFile(text, 'c')).toThrow(message);
});

it('never repeats a secret that stands where its name should', () => {
  const text = 'sources:\n  a:\n    webhook: { preset: hunter2, secrets: [hunter2] }';
  expect(() => parseConfigFile(text, 'c')).toThrow(/^(?![\s\S]*hunter2)c:3:/);
});

it('lets a JSON file point at its schema', () => {
  expect(parseConfigFile('{"$schema":"x.json"}', 'c').config.streams).toEqual({});
});
