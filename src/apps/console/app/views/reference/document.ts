/** The parts of an OpenAPI 3.1 document that the reference shows. */
export interface Schema {
  readonly $ref?: string;
  readonly type?: string | string[];
  readonly format?: string;
  readonly description?: string;
  readonly default?: unknown;
  readonly enum?: readonly unknown[];
  readonly properties?: Record<string, Schema>;
  readonly required?: readonly string[];
  readonly items?: Schema;
  readonly allOf?: readonly Schema[];
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
}

export type Content = Record<string, { schema?: Schema }>;

export interface Operation {
  readonly summary: string;
  readonly tags: readonly string[];
  readonly 'x-right': string;
  readonly parameters?: readonly {
    name: string;
    in: string;
    required?: boolean;
    description?: string;
    schema: Schema;
  }[];
  readonly requestBody?: { content: Content };
  readonly responses: Record<string, { description: string; content?: Content }>;
}

export interface ApiDocument {
  readonly info: { version: string };
  readonly paths: Record<string, Record<string, Operation>>;
  readonly components: { schemas: Record<string, Schema> };
}

export interface Field {
  readonly name: string;
  readonly type: string;
  readonly isRequired: boolean;
  readonly description: string;
}

const MAX_DEPTH = 3;
const MAX_CHOICES = 8;

function resolved(document: ApiDocument, schema: Schema): Schema {
  const named = schema.$ref && document.components.schemas[schema.$ref.split('/').at(-1) as string];
  const parts = named ? [named] : (schema.allOf ?? []);
  const all = [...parts.map((part) => resolved(document, part)), schema];
  return Object.assign({}, ...all, {
    properties: Object.assign({}, ...all.map((part) => part.properties)),
    required: all.flatMap((part) => part.required ?? []),
  });
}

function typeOf(document: ApiDocument, given: Schema): string {
  const schema = resolved(document, given);
  if (schema.enum && schema.enum.length <= MAX_CHOICES)
    return schema.enum.map((each) => JSON.stringify(each)).join(' | ');
  if (schema.items) return `array of ${typeOf(document, schema.items)}`;
  const types = (schema.anyOf ?? schema.oneOf)?.map((each) => typeOf(document, each));
  return [...new Set(types ?? [schema.format ?? schema.type ?? 'any'].flat())].join(' | ');
}

export function fieldOf(
  document: ApiDocument,
  name: string,
  schema: Schema,
  isRequired = false
): Field {
  const { description, default: fallback } = resolved(document, schema);
  const notes = [description, fallback !== undefined && `Default: ${JSON.stringify(fallback)}`];
  return {
    name,
    isRequired,
    type: typeOf(document, schema),
    description: notes.filter(Boolean).join('. '),
  };
}

/** A schema's members, with nested ones under names such as `items[].path`. */
export function fieldsOf(document: ApiDocument, given: Schema, path = '', depth = 0): Field[] {
  const { items, properties = {}, required } = resolved(document, given);
  if (items) return fieldsOf(document, items, `${path}[]`, depth);
  if (depth === MAX_DEPTH) return [];
  return Object.entries(properties).flatMap(([member, schema]) => {
    const name = path ? `${path}.${member}` : member;
    return [
      fieldOf(document, name, schema, required?.includes(member)),
      ...fieldsOf(document, schema, name, depth + 1),
    ];
  });
}
