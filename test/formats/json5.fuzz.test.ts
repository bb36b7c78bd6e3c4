import fc from 'fast-check';
import JSON5 from 'json5';
import { expect, test, vi } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { read, textOf } from './harness.ts';

const json5 = { contentType: 'application/json5' };
const withoutNegativeZero = (value: unknown) => JSON.parse(JSON.stringify(value));

test('agrees with the json5 package on what is valid and what it means', async () => {
  vi.spyOn(console, 'warn').mockImplementation(() => {});
  const piece = fc.constantFrom(
    ...'{}[],:\'"\\/*+-.019exXuavé🚀_$ \t\n\r\0\u2028\u00a0\u200d\u0301\ufeff',
    ...['//', '/*', '*/', 'true', 'null', '0x', '\\u0041', '\\x4', '\\\n', 'a:', "'s'"]
  );
  const noise = fc.array(piece, { maxLength: 6 }).map((pieces) => pieces.join(''));
  const mutated = fc
    .tuple(fc.jsonValue({ maxDepth: 3 }), fc.nat(), fc.nat(2), noise)
    .map(([value, seed, cut, insert]) => {
      const text = JSON5.stringify(value, null, seed % 3);
      const at = seed % (text.length + 1);
      return text.slice(0, at) + insert + text.slice(at + cut);
    });
  const framed = fc
    .tuple(fc.constantFrom("'#'", '"#"', '{#:1}', '{a#:1}', '[#]', '[1#]', '#'), noise)
    .map(([frame, insert]) => frame.replace('#', () => insert));
  let accepted = 0;
  const agrees = fc.asyncProperty(fc.oneof(mutated, framed), async (text) => {
    const ours = await read(text, json5).catch((error) => error);
    if (!(ours instanceof Error)) {
      accepted++;
      expect(withoutNegativeZero(JSON.parse(textOf(ours.value)))).toEqual(
        withoutNegativeZero(JSON5.parse(text))
      );
    } else if (!/^(duplicate_key|number_out_of_range)$/.test((ours as LakegateError).code)) {
      expect(ours).toBeInstanceOf(LakegateError);
      expect((ours as LakegateError).code).not.toBe('invalid_json');
      expect(() => JSON5.parse(text)).toThrow(SyntaxError);
    }
  });
  await fc.assert(agrees, fuzzing(6000));
  expect(accepted).toBeGreaterThan(fuzzing(6000).numRuns / 10);
});
