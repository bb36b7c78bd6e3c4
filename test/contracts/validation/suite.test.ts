import { readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasCode } from '../../../src/base/errors/error.ts';
import { canonicalize } from '../../../src/canonical/index.ts';
import { META_SCHEMA_URIS } from '../../../src/contracts/validation/schema/drafts.ts';
import { Screen } from '../../../src/contracts/validation/screen/screen.ts';
import { corpusFiles, corpusPath, hasCorpus } from '../../support/corpus.ts';
import { engineOf, schemaOf } from './support.ts';

const read = (path: string) => readFileSync(path, 'utf8');

/** The remote documents that a schema names, directly or not. */
function remotesFor(schema: unknown, draft: string) {
  const remotes = corpusFiles('json-schema-suite/remotes')
    .map((path) => [relative(corpusPath('json-schema-suite/remotes'), path), path] as const)
    .filter(([name]) => !/^(draft|v1)/.test(name) || name.startsWith(`${draft}/`));
  const needed: Record<string, string> = {};
  for (let text = JSON.stringify(schema), round = 0; round < 3; round++) {
    for (const [name, path] of remotes) {
      if (!text.includes('localhost:1234') || !text.includes(name.replace(/.*\//, ''))) continue;
      needed[`http://localhost:1234/${name}`] = read(path);
      text += read(path);
    }
  }
  return needed;
}

async function run(draft: string, $schema: string, files: RegExp) {
  const outcome = { right: 0, wrong: [] as string[], refused: [] as string[] };
  for (const path of corpusFiles(`json-schema-suite/tests/${draft}`, files)) {
    for (const { description, schema, tests } of JSON.parse(read(path))) {
      const declared = typeof schema === 'object' ? { $schema, ...schema } : schema;
      const text = schemaOf(declared, remotesFor(schema, draft));
      const engine = await (async () => engineOf(text))().catch((error) => {
        if (!hasCode(error, 'invalid_schema')) throw error;
        outcome.refused.push(...tests.map(() => `${description}: ${error.message}`));
      });
      if (!engine) continue;
      const screen = new Screen(text);
      for (const example of tests) {
        const name = `${description}: ${example.description}`;
        const json = canonicalize(JSON.stringify(example.data));
        const isValid = engine.document(json).length === 0;
        if (!isValid) expect(screen.passes(json), name).toBe(false);
        if (isValid === example.valid) outcome.right++;
        else outcome.wrong.push(name);
      }
    }
  }
  return outcome;
}

describe.skipIf(!hasCorpus)('the JSON Schema test suite', () => {
  test.each([
    ['draft4', 4],
    ['draft6', 6],
    ['draft7', 7],
    ['draft2019-09', 2019],
    ['draft2020-12', 2020],
  ] as const)('required tests of %s', async (folder, draft) => {
    const { right, wrong, refused } = await run(folder, META_SCHEMA_URIS[draft], /^[^/]+\.json$/);
    // Contracts assert formats, which the suite's default configuration only annotates.
    expect(wrong.filter((name) => !name.endsWith('is only an annotation by default'))).toEqual([]);
    expect(refused.filter((reason) => !reason.includes('"$schema" is http://localhost'))).toEqual(
      []
    );
    expect(right / (right + wrong.length + refused.length)).toBeGreaterThanOrEqual(
      draft <= 7 ? 1 : 0.97
    );
  });

  test('optional tests of formats and patterns', async () => {
    const files = /^optional\/(format\/(?!idn)|.*regex|id|anchor|dynamicRef|.*nknownK|depend)/;
    const { wrong, refused } = await run('draft2020-12', META_SCHEMA_URIS[2020], files);
    // As docs/contracts.md says: Punycode is not decoded, and durations are ISO 8601's.
    const isStated = (name: string) =>
      /punycode|fractional duration|cannot appear without (months|minutes)/.test(name);
    expect([...wrong.filter((name) => !isStated(name)), ...refused]).toEqual([]);
  });
});
