import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { LakegateError } from '../../src/base/errors/error.ts';
import { isPlainJson } from '../../src/formats/decode.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { edits } from './binary/arbitraries.ts';
import { mutate } from './binary/support.ts';
import { landed, read } from './harness.ts';

const rows = fc.array(
  fc.record({ id: fc.nat(), name: fc.stringMatching(/^[a-zé][a-z :,#]{0,8}$/) }),
  { minLength: 2, maxLength: 4 }
);
const spellings = {
  json: (all) => JSON.stringify(all, null, all[0].id % 3),
  ndjson: (all) => all.map((row) => JSON.stringify(row)).join('\n'),
  json5: (all) => `// rows\n${JSON.stringify(all)}`,
  yaml: (all) => stringify(all),
  csv: (all) => `id,name\n${all.map(({ id, name }) => `${id},"${name}"\n`).join('')}`,
};
const format = fc.constantFrom(...Object.keys(spellings));
const wrapping = fc.constantFrom(
  (text: string) => Buffer.from(text),
  (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`),
  (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le'),
  (text: string) => gzipSync(text)
);

test('a body with no type lands as it would with one', () =>
  fc.assert(
    fc.asyncProperty(rows, format, wrapping, async (all, format, wrap) => {
      const text = spellings[format](all);
      expect(await landed(wrap(text))).toBe(await landed(text, { settings: { format } }));
    }),
    fuzzing(500)
  ));

test('a damaged body is refused by name or lands, and broken JSON is never read as another format', () =>
  fc.assert(
    fc.asyncProperty(rows, format, wrapping, edits, async (all, format, wrap, changes) => {
      const body = mutate(wrap(spellings[format](all)), changes);
      const outcome = await read(body).catch((error) => error);
      if (outcome instanceof LakegateError)
        return void expect(outcome.code).not.toBe('internal_error');
      if (outcome instanceof Error) throw outcome;
      const isJson = outcome.format === 'json' || outcome.format === 'ndjson';
      if (/^\s*[[{]/.test(body.toString('latin1'))) expect(isJson).toBe(true);
      if (isPlainJson(body, { settings: {} }))
        expect([isJson, outcome.compression]).toEqual([true, []]);
    }),
    fuzzing(2000)
  ));
