import { isDeepStrictEqual } from 'node:util';
import { logicalOf } from '../../formats/avro/logical.ts';
import {
  type AvroType,
  type EnumType,
  hasDefault,
  nameOf,
  type RecordType,
} from '../../formats/avro/types.ts';
import type { Incompatibility, SchemaChange } from '../language.ts';
import { matchOf } from './match.ts';

/** Lists what the specification's schema resolution would fail on, for any value of the writer. */
export function resolve(
  writer: AvroType,
  reader: AvroType,
  direction: SchemaChange['direction']
): Incompatibility[] {
  return new Resolution(direction === 'backward').run(writer, reader);
}

class Resolution {
  private readonly found: Incompatibility[] = [];
  private readonly queue: [writer: AvroType, reader: AvroType, path: string][] = [];
  private readonly seen = new Map<AvroType, Set<AvroType>>();
  private readonly writes: string;
  private readonly reads: string;

  constructor(private readonly backward: boolean) {
    this.writes = backward ? 'the earlier schema' : 'the new schema';
    this.reads = backward ? 'the new schema' : 'the earlier schema';
  }

  run(writer: AvroType, reader: AvroType): Incompatibility[] {
    this.queue.push([writer, reader, '']);
    for (const pair of this.queue) this.pair(...pair);
    return this.found;
  }

  private report(path: string, rule: string, message: string, remedy: string): void {
    this.found.push({ path: path || '/', rule, message, remedy });
  }

  private pair(writer: AvroType, reader: AvroType, path: string): void {
    const readers = this.seen.get(writer) ?? new Set();
    if (readers.has(reader)) return;
    this.seen.set(writer, readers.add(reader));

    if (writer.kind === 'union') {
      for (const branch of writer.branches) this.queue.push([branch, reader, path]);
      return;
    }
    const match = matchOf(writer, reader);
    if (!match) {
      this.mismatch(writer, reader, path);
    } else if (writer.kind === 'record' && match.kind === 'record') {
      // Coming through a union, the pair of records has yet to be marked as seen.
      if (match === reader) this.records(writer, match, path);
      else this.queue.push([writer, match, path]);
    } else if (writer.kind === 'enum' && match.kind === 'enum') {
      this.enums(writer, match, path);
    } else if ('element' in writer && 'element' in match) {
      this.queue.push([writer.element, match.element, `${path}/*`]);
    } else {
      this.scalars(writer, match, path);
    }
  }

  private mismatch(writer: AvroType, reader: AvroType, path: string): void {
    const [written, read] = [nameOf(writer), nameOf(reader)];
    if (reader.kind === 'union') {
      const message = `No branch of the union in ${this.reads} takes the ${written} that ${this.writes} writes`;
      const remedy = this.backward ? `Keep ${written} in the union` : `Leave ${written} out`;
      this.report(path, 'union_branch_missing', message, remedy);
    } else if (writer.kind === reader.kind) {
      const message = `The ${writer.kind} is named ${written} in ${this.writes} and ${read} in ${this.reads}`;
      const remedy = `Keep the name${this.backward ? `, or add "aliases": ["${written}"]` : ''}`;
      this.report(path, 'name_changed', message, remedy);
    } else {
      const message = `The ${written} that ${this.writes} writes cannot be read as the ${read} of ${this.reads}`;
      this.report(path, 'type_changed', message, 'Keep the type, and add a field for the new one');
    }
  }

  private records(writer: RecordType, reader: RecordType, path: string): void {
    const written = new Map(writer.fields.map((field) => [field.name, field]));
    for (const field of reader.fields) {
      const at = `${path}/${field.name}`;
      const source = [field.name, ...field.aliases].map((name) => written.get(name)).find(Boolean);
      if (source) {
        this.queue.push([source.type, field.type, at]);
      } else if (!hasDefault(field) && this.backward) {
        const message = `The new field "${field.name}" has no default, and earlier data lacks it`;
        const remedy = 'Give it a default or, if it was renamed, list its old name under "aliases"';
        this.report(at, 'field_added_without_default', message, remedy);
      } else if (!hasDefault(field)) {
        const message = `The field "${field.name}" is gone, and earlier readers have no default for it`;
        const remedy = 'Keep it, or first register a version that gives it a default';
        this.report(at, 'field_removed_without_default', message, remedy);
      }
    }
  }

  private enums(writer: EnumType, reader: EnumType, path: string): void {
    const known = new Set(reader.symbols);
    const missing = writer.symbols.filter((symbol) => !known.has(symbol)).join(', ');
    if (missing === '' || hasDefault(reader)) return;
    const message = `${reader.name} in ${this.reads} has no default and lacks ${missing}`;
    const remedy = this.backward
      ? 'Keep the symbols, or give the enum a "default"'
      : 'First register a version that gives the enum a "default"';
    this.report(path, 'enum_symbol_missing', message, remedy);
  }

  private scalars(writer: AvroType, reader: AvroType, path: string): void {
    if (writer.kind === 'fixed' && reader.kind === 'fixed' && writer.size !== reader.size) {
      const message = `${writer.name} has ${writer.size} bytes in ${this.writes} and ${reader.size} in ${this.reads}`;
      this.report(path, 'fixed_size_changed', message, 'Keep the size');
    }
    const [written, read] = [meaningOf(writer), meaningOf(reader)];
    // Kafka Connect and Avro have different names for one meaning.
    if (!written || !read || isDeepStrictEqual(logicalOf(writer), logicalOf(reader))) return;
    const message = `The ${written} of ${this.writes} would be misread as the ${read} of ${this.reads}`;
    const rule = logicalOf(writer)?.kind === 'decimal' ? 'decimal_changed' : 'logical_type_changed';
    this.report(path, rule, message, `Keep the logical type, and add a field for the new one`);
  }
}

function meaningOf(type: AvroType): string | undefined {
  const logical = logicalOf(type);
  if (!logical || type.kind === 'union') return undefined;
  if (logical.kind === 'decimal') return `decimal(${logical.precision ?? '*'}, ${logical.scale})`;
  return String(type.attributes.logicalType ?? type.attributes['connect.name']);
}
