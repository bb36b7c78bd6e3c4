import type { ColumnType } from '../csv/cells/convert.ts';
import { type Keywords, keywordsOf, schemaReader } from '../csv/cells/schema-types.ts';
import type { JsonSchema } from '../schema-text.ts';

/** What a contract says of an element or an attribute. Plain JSON, since a checkpoint holds it. */
export interface Shape {
  readonly type?: ColumnType | undefined;
  readonly isObject?: boolean;
  /** Set for an array. Each of these numbers is an index in the list of all shapes. */
  readonly items?: number | undefined;
  readonly members?: Readonly<Record<string, number>>;
  readonly others?: number | undefined;
}

/** The first is the record's. Each subschema has one shape, so a recursive contract ends. */
export function shapesOf(schema: JsonSchema | undefined): Shape[] {
  const root = keywordsOf(schema);
  const { partsOf, typeOf } = schemaReader(root);
  const ids = new Map<Keywords, number>();
  const indexes = new Map<string, number>();
  const shapes: Shape[] = [];

  function indexOf(alternatives: readonly Keywords[]): number {
    for (const each of alternatives) if (!ids.has(each)) ids.set(each, ids.size);
    const key = alternatives.map((each) => ids.get(each)).join();
    const known = indexes.get(key);
    if (known !== undefined) return known;
    const index = shapes.push({}) - 1;
    indexes.set(key, index);
    shapes[index] = shapeOf(alternatives);
    return index;
  }

  function shapeOf(alternatives: readonly Keywords[]): Shape {
    const all = new Set(alternatives);
    for (const part of all) for (const each of partsOf(part).flat(2)) all.add(each);
    const parts = [...all];
    const allows = (type: string): boolean =>
      parts.some((part) => [part.type].flat().includes(type));
    const under = (pick: (part: Keywords) => unknown): Keywords[] =>
      parts.map(pick).filter((value): value is Keywords => typeof value === 'object' && !!value);
    const names = new Set(under((part) => part.properties).flatMap(Object.keys));
    const [items, others] = [under((part) => part.items), under((p) => p.additionalProperties)];
    const memberOf = (name: string): number =>
      indexOf(under((part) => keywordsOf(part.properties)[name]));
    const typed = alternatives.filter(typeOf);
    return {
      type: typeOf(typed.length === 1 ? (typed[0] as Keywords) : { anyOf: typed }),
      isObject: allows('object') || names.size > 0,
      items: allows('array') || items.length > 0 ? indexOf(items) : undefined,
      members: Object.fromEntries([...names].map((name) => [name, memberOf(name)])),
      others: others.length > 0 ? indexOf(others) : undefined,
    };
  }

  indexOf([root]);
  return shapes;
}

export function memberShape(
  shapes: readonly Shape[],
  parent: Shape | undefined,
  name: string
): Shape | undefined {
  if (!parent?.members) return undefined;
  const index = Object.hasOwn(parent.members, name) ? parent.members[name] : parent.others;
  return index === undefined ? undefined : shapes[index];
}

const NUMBER = /^(?:\+|(-))?(?=\.?\d)(\d*)(?:\.(\d*))?([eE][+-]?\d+)?$/;
const BOOLEANS = new Map([
  ['true', 'true'],
  ['1', 'true'],
  ['false', 'false'],
  ['0', 'false'],
]);

/**
 * A text as JSON, read as XML Schema spells its type. One that does not fit stays text, for the
 * contract to reject. Undefined leaves the member out.
 */
export function jsonOfText(text: string, type: ColumnType | undefined): string | undefined {
  if (!type) return JSON.stringify(text);
  const { types, empty, rejectsCodes } = type;
  const isText = types.includes('string');
  const value = isText ? text : text.trim();
  if (value === '') return empty === 'text' ? '""' : empty === 'null' ? 'null' : undefined;
  const isCode = (isText || rejectsCodes) && /^(\+|0\d)/.test(value);
  if (!isCode && (types.includes('number') || types.includes('integer'))) {
    const [isNumber, sign = '', whole = '', fraction, exponent = ''] = NUMBER.exec(value) ?? [];
    const digits = whole.replace(/^0+/, '') || '0';
    if (isNumber) return `${sign}${digits}${fraction ? `.${fraction}` : ''}${exponent}`;
  }
  return (types.includes('boolean') && BOOLEANS.get(value)) || JSON.stringify(value);
}
