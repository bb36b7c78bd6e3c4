import { LakegateError } from '../../base/errors/error.ts';
import type { SchemaText } from '../schema-text.ts';
import { type Attributes, type AvroType, type NamedType, primitives } from './types.ts';

const MAX_SCHEMA_DEPTH = 256;
const MAX_NAME_LENGTH = 512;

export interface AvroSchema {
  readonly root: AvroType;
  /** By full name, those of the references too. */
  readonly named: ReadonlyMap<string, NamedType>;
}

/** Reads what decoding needs. avsc cannot do this in a Worker, since it generates code. */
export function parseAvro(schema: Pick<SchemaText, 'text' | 'references'>): AvroSchema {
  const parser = new Parser();
  for (const reference of schema.references) parser.parse(reference.text);
  return { root: parser.parse(schema.text), named: parser.named };
}

export function invalidSchema(reason: string): LakegateError {
  return new LakegateError('invalid_schema', `The Avro schema is not valid: ${reason}`);
}

export function isObject(json: unknown): json is Attributes {
  return typeof json === 'object' && json !== null && !Array.isArray(json);
}

class Parser {
  readonly named = new Map<string, NamedType>();

  parse(text: string): AvroType {
    let json: unknown;
    try {
      json = JSON.parse(text);
    } catch (error) {
      throw invalidSchema(`it is not JSON (${(error as Error).message})`);
    }
    return this.type(json, '', 0);
  }

  private type(json: unknown, namespace: string, depth: number): AvroType {
    if (depth > MAX_SCHEMA_DEPTH) throw invalidSchema(`it nests past ${MAX_SCHEMA_DEPTH} levels`);
    if (Array.isArray(json)) {
      const branches = json.map((branch) => this.type(branch, namespace, depth + 1));
      if (branches.every(({ kind }) => kind !== 'union')) return { kind: 'union', branches };
      throw invalidSchema('a union cannot hold another union');
    }
    const attributes = typeof json === 'string' ? { type: json } : json;
    if (!isObject(attributes) || attributes.type === undefined) {
      throw invalidSchema('a type must be a name, a list, or an object with "type"');
    }
    const { type } = attributes;
    if (typeof type !== 'string') return this.type(type, namespace, depth + 1);
    const primitive = primitives.find((name) => name === type);
    if (primitive) return { kind: primitive, attributes };
    if (json !== type && (type === 'array' || type === 'map')) {
      const key = type === 'array' ? 'items' : 'values';
      if (!(key in attributes)) throw invalidSchema(`"${type}" needs "${key}"`);
      return { kind: type, attributes, element: this.type(attributes[key], namespace, depth + 1) };
    }
    if (json !== type && ['record', 'error', 'enum', 'fixed'].includes(type)) {
      return this.define(attributes, namespace, depth);
    }
    const known = this.named.get(fullName(type, namespace)) ?? this.named.get(type);
    if (known) return known;
    throw invalidSchema(`"${type}" is not defined before its use, nor in a reference`);
  }

  private define(attributes: Attributes, outer: string, depth: number): NamedType {
    if (typeof attributes.name !== 'string') {
      throw invalidSchema(`"${attributes.type}" needs "name"`);
    }
    const declared = typeof attributes.namespace === 'string' ? attributes.namespace : outer;
    const name = fullName(attributes.name, declared);
    if (name.length > MAX_NAME_LENGTH) {
      throw invalidSchema(`a full name has more than ${MAX_NAME_LENGTH} characters`);
    }
    const namespace = name.slice(0, Math.max(0, name.lastIndexOf('.')));
    const aliases = strings(attributes.aliases ?? [], `the aliases of ${name}`);
    const named = { name, attributes, aliases: aliases.map((alias) => fullName(alias, namespace)) };

    if (attributes.type === 'enum') {
      const symbols = strings(attributes.symbols, `the symbols of ${name}`);
      return this.register({ ...named, kind: 'enum', symbols });
    }
    if (attributes.type === 'fixed') {
      if (isCount(attributes.size)) {
        return this.register({ ...named, kind: 'fixed', size: attributes.size });
      }
      throw invalidSchema(`the size of ${name} must be a whole number`);
    }
    if (!Array.isArray(attributes.fields)) throw invalidSchema(`${name} needs a list of "fields"`);
    const record = this.register<NamedType & { kind: 'record' }>({
      ...named,
      kind: 'record',
      fields: [],
    });
    const seen = new Set<string>();
    for (const field of attributes.fields) {
      if (!isObject(field) || typeof field.name !== 'string' || field.type === undefined) {
        throw invalidSchema(`each field of ${name} needs "name" and "type"`);
      }
      if (seen.has(field.name)) throw invalidSchema(`${name} has two fields "${field.name}"`);
      seen.add(field.name);
      record.fields.push({
        name: field.name,
        attributes: field,
        aliases: strings(field.aliases ?? [], `the aliases of ${name}.${field.name}`),
        type: this.type(field.type, namespace, depth + 1),
      });
    }
    return record;
  }

  private register<T extends NamedType>(type: T): T {
    if (this.named.has(type.name)) throw invalidSchema(`${type.name} is defined twice`);
    this.named.set(type.name, type);
    return type;
  }
}

export function isCount(json: unknown): json is number {
  return Number.isSafeInteger(json) && (json as number) >= 0;
}

function fullName(name: string, namespace: string): string {
  if (name.startsWith('.')) return name.slice(1);
  return name.includes('.') || namespace === '' ? name : `${namespace}.${name}`;
}

function strings(json: unknown, subject: string): string[] {
  if (Array.isArray(json) && json.every((item) => typeof item === 'string')) return json;
  throw invalidSchema(`${subject} must be a list of strings`);
}
