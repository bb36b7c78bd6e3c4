import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalizeRecord } from '../../../src/canonical/index.ts';
import { compileSchema, evaluate } from '../../../src/contracts/validation/compiler/compile.ts';
import { violationsOf } from '../../../src/contracts/validation/runtime/messages.ts';
import { Session } from '../../../src/contracts/validation/runtime/session.ts';
import { namesOf, parseInWindows } from '../../../src/contracts/validation/runtime/windowed.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import * as generated from '../json-schema/generators.ts';
import { schemaOf } from './support.ts';

const decoder = new TextDecoder();
const parse = (bytes: Uint8Array, open: string, close: string) =>
  JSON.parse(open + decoder.decode(bytes) + close);

// Brackets and quotes inside strings, names that sort oddly, and names that objects inherit.
const unit = fc.constantFrom(...'a1 "\\,:]}[{\né\uffff🚀', '10', '__proto__', 'length', 'toString');
const value = fc.jsonValue({ depthSize: 'medium', stringUnit: unit });

/** Reads a value as Ajv's code does. */
function read(view: unknown): unknown {
  if (typeof view !== 'object' || view === null) return view;
  if (Array.isArray(view)) return Array.from({ length: view.length }, (_, at) => read(view[at]));
  const names = [...namesOf(view)].sort();
  const probes = ['', 'a', '1', 'length', '__proto__', '🚀'].map((name) =>
    Object.hasOwn(view, name)
  );
  return { probes, members: names.map((name) => [name, read(view[name])]) };
}

test('a document read in windows holds what JSON.parse gives', () => {
  fc.assert(
    fc.property(value, fc.nat(60), (value, window) => {
      const json = canonicalizeRecord(JSON.stringify(value));
      expect(read(parseInWindows(json, parse, window))).toEqual(read(parse(json, '', '')));
    }),
    fuzzing(500)
  );
});

test('a document read in windows has the violations that it has whole', () => {
  const values = fc.sample(generated.value, { ...fuzzing(0), numRuns: 150 });
  const documents = values.map((each) => canonicalizeRecord(JSON.stringify(each)));
  fc.assert(
    fc.property(generated.pair, fc.nat(8), ([schema], window) => {
      const session = new Session(evaluate(compileSchema(schemaOf(schema))));
      session.effort.left = Number.MAX_SAFE_INTEGER;
      const found = (document: unknown) => violationsOf(session.run(document, 100) ?? [], 100);
      expect(documents.map((json) => found(parseInWindows(json, parse, window)))).toEqual(
        documents.map((json) => found(parse(json, '', '')))
      );
    }),
    fuzzing(200)
  );
});
