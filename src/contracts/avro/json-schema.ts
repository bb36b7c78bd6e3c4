import { type Logical, logicalOf } from '../../formats/avro/logical.ts';
import { parseAvro } from '../../formats/avro/schema.ts';
import { type AvroType, hasDefault, nameOf, type RecordType } from '../../formats/avro/types.ts';
import { labelledBranches } from '../../formats/avro/unions.ts';
import type { JsonSchema, SchemaText } from '../../formats/schema-text.ts';
import {
  base64,
  Definitions,
  double,
  int32,
  int64,
  type Keywords,
  uint32,
} from '../landed-form.ts';

/**
 * Describes the JSON that data of this schema lands as. It is as open as Avro's resolution, so that
 * messages of a compatible earlier version pass too: other fields may stand beside the known ones,
 * and a field with a default may be missing.
 */
export function avroToJsonSchema(schema: SchemaText): JsonSchema {
  const { root } = parseAvro(schema);
  const records = new Definitions<RecordType>();

  const describe = (type: AvroType): Keywords => {
    const logical = logicalOf(type);
    if (logical) return describeLogical(logical);
    switch (type.kind) {
      case 'int':
        return int32;
      case 'long':
        return int64;
      case 'float':
      case 'double':
        return double;
      case 'bytes':
      case 'fixed':
        return base64;
      case 'enum':
        if (hasDefault(type)) return { type: 'string' };
        return type.symbols.length > 0 ? { type: 'string', enum: type.symbols } : { not: {} };
      case 'array':
        return { type: 'array', items: describe(type.element) };
      case 'map':
        return { type: 'object', additionalProperties: describe(type.element) };
      case 'record':
        return records.refer(type, type.name);
      case 'union': {
        const labelled = labelledBranches(type);
        // The bare value passes too: a version with fewer branches may not have named it.
        const anyOf = [
          ...type.branches.map(describe),
          ...[...labelled].map((branch) => objectOf({ [nameOf(branch)]: describe(branch) })),
        ];
        return anyOf.length > 0 ? { anyOf } : { not: {} };
      }
      default:
        return { type: type.kind };
    }
  };

  const describeRecord = ({ fields }: RecordType): Keywords => {
    const needed = fields.filter((field) => !hasDefault(field));
    const renamed = needed
      .filter(({ aliases }) => aliases.length > 0)
      .map(({ name, aliases }) => ({
        anyOf: [name, ...aliases].map((key) => ({ required: [key] })),
      }));
    return {
      type: 'object',
      properties: Object.fromEntries(fields.map(({ name, type }) => [name, describe(type)])),
      required: needed.filter(({ aliases }) => aliases.length === 0).map(({ name }) => name),
      ...(renamed.length > 0 && { allOf: renamed }),
    };
  };

  const top = root.kind === 'record' && !logicalOf(root) ? describeRecord(root) : describe(root);
  return records.document(top, describeRecord);
}

function describeLogical({ kind }: Logical): Keywords {
  // A moment outside the calendar lands as its number, as does one from a version without the type.
  const moment = (text: Keywords): Keywords => ({ anyOf: [{ type: 'string', ...text }, int64] });
  const clock = String.raw`\d{2}:\d{2}:\d{2}(\.\d+)?$`;
  switch (kind) {
    case 'decimal':
    case 'big-decimal':
    case 'variable-decimal':
      return { type: 'number' };
    case 'uuid':
      return { type: 'string', format: 'uuid' };
    case 'duration':
      return objectOf({ months: uint32, days: uint32, milliseconds: uint32 });
    case 'date':
      return moment({ format: 'date' });
    case 'time':
      return moment({ pattern: `^${clock}` });
    case 'timestamp':
      return moment({ format: 'date-time' });
    case 'local-timestamp':
      return moment({ pattern: String.raw`^\d{4}-\d{2}-\d{2}T${clock}` });
  }
}

function objectOf(properties: Record<string, Keywords>): Keywords {
  const required = Object.keys(properties);
  return { type: 'object', properties, required, additionalProperties: false };
}
