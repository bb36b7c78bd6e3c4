import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readSchemaFile } from '../../../src/apps/cli/project/schema-files.ts';
import { canonicalize, canonicalizeLines } from '../../../src/canonical/index.ts';
import { Screen } from '../../../src/contracts/validation/screen/screen.ts';
import type { SchemaText } from '../../../src/formats/schema-text.ts';
import { corpusPath, hasCorpus } from '../../support/corpus.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { pair, value } from '../json-schema/generators.ts';
import { mutated, mutations } from '../mutations.ts';
import { engineOf, schemaOf } from './support.ts';

const UNREAD = /"unevaluated\w+"/;

/** The screen must pass nothing that Ajv refuses, and all else unless the schema is beyond it. */
function agreement(schema: SchemaText) {
  const [engine, screen] = [engineOf(schema), new Screen(schema)];
  const isRead = !UNREAD.test(schema.text);
  return (texts: string[]) => {
    const { records } = canonicalizeLines(Buffer.from(texts.join('\n')));
    const refused = new Set(engine.records(records, 1).failed.map(({ index }) => index));
    const undecided = new Set(screen.undecidedIn(records).indexes);
    const wrong = texts.filter((text, index) =>
      [screen.passes(canonicalize(text)), !undecided.has(index)].some((passes) =>
        refused.has(index) ? passes : isRead && !passes
      )
    );
    expect(wrong).toEqual([]);
  };
}

// Each respells schemas and values alike, to reach what the generators' few plain values do not.
const RESPELLINGS = [
  [/"ab"/g, '"__proto__"'],
  [/"x1"/g, '"toString"'],
  [/"a?"/g, (text) => (text === '""' ? '"a"' : '""')],
  [/"b"/g, String.raw`"é\"\\\u0001b"`],
  [/"aab"/g, `"${'a'.repeat(37)}b"`],
  [/"(ab|x1)"/g, '"a long name $1"'],
  [/\b6\b/g, '9007199254740993'],
  [/\b4\b/g, '9007199254740992'],
  [/1\.5/g, '1.00000000000000000001'],
  [/0\.5/g, '5e-400'],
  [/-1\b(?!2)/g, '-1e400'],
];

test('the screen agrees with Ajv on generated schemas', () => {
  const values = fc
    .sample(value, { ...fuzzing(0), numRuns: 3000 })
    .map((each) => JSON.stringify(each));
  const distinct = [...new Set(values)];
  fc.assert(
    fc.property(pair, fc.subarray(RESPELLINGS), fc.nat(4), ([schema], respellings, part) => {
      const respell = (text: string) =>
        respellings.reduce((each, [from, to]) => each.replace(from, to), text);
      const text = respell(JSON.stringify(schema));
      agreement(schemaOf(text))(
        distinct.filter((_, at) => at < 60 || at % 5 === part).map(respell)
      );
    }),
    fuzzing(200)
  );
});

test.skipIf(!hasCorpus).each(['issues/opened', 'pull_request/closed'])(
  "the screen agrees with Ajv on GitHub's %s, damaged",
  async (name) => {
    const agrees = agreement(
      await readSchemaFile(corpusPath(`webhook-schemas/${name}.schema.json`))
    );
    const payload = JSON.parse(readFileSync(corpusPath(`webhooks/${name}.payload.json`), 'utf8'));
    fc.assert(
      fc.property(mutations(value), (changes) =>
        agrees([JSON.stringify(mutated(payload, changes))])
      ),
      fuzzing(150)
    );
  }
);
