import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseAvro } from '../../../formats/avro/schema.ts';
import { builtIn } from '../../../formats/protobuf/schema/built-ins.ts';
import { parseFile } from '../../../formats/protobuf/schema/parse-file.ts';
import type { SchemaReference } from '../../../formats/schema-text.ts';
import { isFile } from '../project/schema-files.ts';

/** Another file, by the name that the referring schema has for it. */
export interface Import {
  readonly name: string;
  readonly path: string;
}

export const readText = (path: string): string => new TextDecoder().decode(readFileSync(path));

/** Each import is looked for beside the file, then in the folders above. */
export function protobufImports(path: string): Import[] {
  const names = unlessInvalid(() => parseFile(readText(path)).proto.dependency) ?? [];
  return names.flatMap((name) => {
    for (let folder = dirname(path); builtIn(name) === undefined; folder = dirname(folder)) {
      if (isFile(join(folder, name))) return [{ name, path: join(folder, name) }];
      if (folder === dirname(folder)) break;
    }
    return [];
  });
}

/** Avro has no imports: a type that a file uses without defining it is a file beside it. */
export function avroImports(path: string, waiting: readonly string[] = []): Import[] {
  const imports: Import[] = [];
  for (;;) {
    const references = imports.map(({ name, path }) => ({ name, text: readText(path) }));
    const missing = missingType(readText(path), references);
    const taken = [path, ...waiting, ...imports.map((each) => each.path)];
    const found = missing && definitionOf(missing, dirname(path), taken);
    if (!found) return imports;
    for (const each of [...avroImports(found.path, [path, ...waiting]), found]) {
      if (!imports.some((other) => other.path === each.path)) imports.push(each);
    }
  }
}

function missingType(text: string, references: SchemaReference[]): string | undefined {
  try {
    parseAvro({ text, references });
    return undefined;
  } catch (error) {
    return /"([^"]+)" is not defined/.exec((error as Error).message)?.[1];
  }
}

function definitionOf(type: string, folder: string, taken: readonly string[]): Import | undefined {
  return readdirSync(folder)
    .map((file) => join(folder, file))
    .filter((path) => /\.avsc$/i.test(path) && !taken.includes(path))
    .map((path) => {
      const { name = '', namespace } = unlessInvalid(() => JSON.parse(readText(path))) ?? {};
      return {
        path,
        name: namespace && !`${name}`.includes('.') ? `${namespace}.${name}` : `${name}`,
      };
    })
    .find(({ name }) => name === type || name.endsWith(`.${type}`));
}

/** A file that does not parse is reported when it is verified, with the reason. */
function unlessInvalid<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
