import { dirname, extname, relative, resolve } from 'node:path';
import { loadLanguage } from '../../../contracts/registry/languages.ts';
import { compileInProcess } from '../../../contracts/validation/in-process.ts';
import type { SchemaText } from '../../../formats/schema-text.ts';
import { inSchemaFile, isFile, readSchemaFile, type TextCache } from '../project/schema-files.ts';
import type { Import } from './imports.ts';
import { pathSubject, type Target } from './targets.ts';

/** A schema file that has been read and verified. */
export interface Entry extends Target {
  /** As a person would type it. */
  readonly file: string;
  readonly schema: SchemaText;
  readonly references: readonly { readonly name: string; readonly subject: string }[];
}

/** The targets and the files that they refer to, each after those that it needs. */
export async function readEntries(targets: readonly Target[], folder: string): Promise<Entry[]> {
  const cache: TextCache = new Map();
  const entries: Entry[] = [];
  const started = new Set<string>();
  const add = async (target: Target): Promise<void> => {
    if (started.has(target.subject)) return;
    started.add(target.subject);
    const file = relative(process.cwd(), target.path);
    if (!isFile(target.path)) throw new Error(`There is no file ${file}.`);
    const { schema, imports } = await readSchema(target.path, cache);
    const references = imports.map((each) => ({
      ...each,
      subject: pathSubject(each.path, folder),
    }));
    for (const { path, subject } of references) {
      await add(targets.find((other) => other.subject === subject) ?? { path, subject });
    }
    const language = await loadLanguage(schema.type, compileInProcess);
    await inSchemaFile(file, () => language.verify(schema));
    entries.push({ ...target, file, schema, references });
  };
  for (const target of targets) await add(target);
  return entries;
}

async function readSchema(
  path: string,
  cache: TextCache
): Promise<{ schema: SchemaText; imports: Import[] }> {
  const extension = extname(path).toLowerCase();
  if (extension !== '.avsc' && extension !== '.proto') {
    const schema = await readSchemaFile(path, cache);
    const imports = schema.references
      .map(({ name }) => ({ name, path: resolve(dirname(path), decodeURIComponent(name)) }))
      .filter((each) => each.path !== path);
    return { schema, imports };
  }
  // It brings the parsers of Avro and Protobuf.
  const { avroImports, protobufImports, readText } = await import('./imports.ts');
  const type = extension === '.avsc' ? 'AVRO' : 'PROTOBUF';
  const imports = type === 'AVRO' ? avroImports(path) : protobufImports(path);
  const all = new Map(imports.map((each) => [each.name, each.path]));
  for (const file of type === 'PROTOBUF' ? all.values() : []) {
    for (const each of protobufImports(file)) all.set(each.name, each.path);
  }
  const references = Array.from(all, ([name, file]) => ({ name, text: readText(file) }));
  return { schema: { type, text: readText(path), references }, imports };
}
