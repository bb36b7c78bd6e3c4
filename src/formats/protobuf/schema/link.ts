import {
  create,
  createFileRegistry,
  type DescFile,
  type FileRegistry,
  fromBinary,
} from '@bufbuild/protobuf';
import { base64Decode } from '@bufbuild/protobuf/wire';
import { FileDescriptorProtoSchema, FileDescriptorSetSchema } from '@bufbuild/protobuf/wkt';
import { LakegateError } from '../../../base/errors/error.ts';
import type { SchemaText } from '../../schema-text.ts';
import { builtIn } from './built-ins.ts';
import { applyOption } from './options.ts';
import { type ParsedFile, parseFile } from './parse-file.ts';
import { Symbols } from './symbols.ts';
import { within } from './syntax.ts';

/** What Confluent's registry calls a file that came as text, and so has no name. */
const UNNAMED = 'default';

export interface ProtobufSchema {
  readonly file: DescFile;
  /** The file with everything that it imports. */
  readonly registry: FileRegistry;
}

/** Whether the text is a FileDescriptorProto in base64. Any .proto text has a `;` or a `{`. */
export function isSerialized(text: string): boolean {
  return /^[\w+/=-]+$/.test(text.trim());
}

/** Reads a schema in either spelling, and resolves its imports and names. */
export function linkProtobuf(schema: SchemaText): ProtobufSchema {
  try {
    return link(schema);
  } catch (error) {
    // The library's own checks of a descriptor may give no reason.
    throw invalidSchema((error as Error).message || 'its descriptor is inconsistent', error);
  }
}

export function invalidSchema(reason: string, cause?: unknown): LakegateError {
  const message = `The Protobuf schema is not valid: ${reason}`;
  return new LakegateError('invalid_schema', message, { cause });
}

function link({ text, references }: SchemaText): ProtobufSchema {
  if (text.trim() === '') throw new Error('it is empty');
  const sources = new Map(references.map((reference) => [reference.name, reference.text]));
  const symbols = new Symbols();
  const linked = new Map<string, ParsedFile>();
  const started = new Set<string>();

  const add = (file: ParsedFile, path: string, isLinked: boolean): void => {
    for (const name of [...file.proto.dependency, ...file.proto.optionDependency]) load(name);
    symbols.declare(file.proto);
    linked.set(path, file);
    if (isLinked) return;
    file.proto.name = path;
    symbols.qualify(file.proto);
  };
  const load = (path: string): void => {
    if (linked.has(path)) return;
    if (started.has(path)) throw new Error(`"${path}" imports itself`);
    started.add(path);
    const source = sources.get(path) ?? builtIn(path);
    if (source === undefined) throw new Error(`no reference is named "${path}", which it imports`);
    if (typeof source === 'string') add(read(source), path, false);
    else add({ proto: source, customOptions: [] }, path, true);
  };
  add(read(text), UNNAMED, false);

  const files = [...linked.values()];
  const set = create(FileDescriptorSetSchema, { file: files.map(({ proto }) => proto) });
  const registry = createFileRegistry(set);
  for (const { proto, customOptions } of files) {
    for (const option of customOptions) {
      const scope = within(proto.package, option.scope);
      applyOption(option, {
        registry,
        fullName: (name) => symbols.find(name, scope, ['extension']),
      });
    }
  }
  return { registry, file: registry.getFile(UNNAMED) as DescFile };
}

function read(text: string): ParsedFile {
  if (!isSerialized(text)) return parseFile(text);
  try {
    return { proto: fromBinary(FileDescriptorProtoSchema, base64Decode(text)), customOptions: [] };
  } catch {
    throw new Error('it is neither .proto text nor a FileDescriptorProto in base64');
  }
}
