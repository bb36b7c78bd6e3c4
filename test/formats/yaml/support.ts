import { readFileSync } from 'node:fs';
import { format } from 'prettier';
import { expect } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { LakegateError } from '../../../src/base/errors/error.ts';
import { decodeYaml } from '../../../src/formats/yaml/index.ts';
import { corpusFiles } from '../../support/corpus.ts';

const prettierrc = JSON.parse(
  readFileSync(new URL('../../../.prettierrc', import.meta.url), 'utf8')
);

export const textOf = (bytes: Uint8Array) => new TextDecoder().decode(bytes);
export const bytesOf = (text: string) => new TextEncoder().encode(text);

/** Decodes, and checks everything that is promised of any stored form. */
export async function decodeChecked(text: string) {
  const decoded = await decodeYaml(text);
  const stored = textOf(decoded.stored);
  const value = textOf(decoded.value);
  expect(await format(stored, { ...prettierrc, parser: 'yaml' }), 'Prettier').toBe(stored);
  const again = await decodeYaml(stored);
  expect(textOf(again.stored), 'fixed point').toBe(stored);
  expect(textOf(again.value)).toBe(value);

  const records = decoded.documentLines ? value.trimEnd().split('\n') : [value];
  const values = records.map((record) => JSON.parse(record));
  for (const version of ['1.1', '1.2'] as const) {
    const read = parseAllDocuments(stored, { version }).map((document) => document.toJS());
    expect(read, `YAML ${version}`).toEqual(values);
  }
  return { stored, value, values, documentLines: decoded.documentLines };
}

export async function refusalOf(text: string) {
  const error = await decodeYaml(text).then(
    () => new Error('The text was accepted'),
    (thrown) => thrown
  );
  if (error instanceof LakegateError) return error;
  throw error;
}

/** The cases of yaml/yaml-test-suite, with its visible signs turned back into white space. */
export function suiteCases() {
  return corpusFiles('yaml-suite', /\.yaml$/).flatMap((file) => {
    let inherited: Record<string, string | undefined> = {};
    const cases: Record<string, string>[] = parse(readFileSync(file, 'utf8'));
    if (cases[0]?.skip) return [];
    return cases.map((own, index) => {
      inherited = { ...inherited, fail: undefined, ...own };
      const yaml = (inherited.yaml ?? '')
        .replaceAll('␣', ' ')
        .replace(/—*»/g, '\t')
        .replaceAll('←', '\r')
        .replaceAll('⇔', '\ufeff')
        .replaceAll('↵', '')
        .replace(/∎\n$/, '');
      const name = `${file.slice(-9, -5)}/${index}`;
      return { name, yaml, json: inherited.json ?? undefined, fail: Boolean(inherited.fail) };
    });
  });
}
