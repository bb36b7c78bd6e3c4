import type { Background } from '../../../base/invocation.ts';
import { type ColumnType as Cells, TEXT_COLUMN } from '../../../formats/csv/cells/convert.ts';
import { columnTypesOf } from '../../../formats/csv/cells/schema-types.ts';
import type { JsonSchema } from '../../../formats/schema-text.ts';
import type { Stream } from '../../../lake/stream.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import { schemeOf } from '../../../sources/webhooks/scheme.ts';
import {
  type Column,
  type ColumnType,
  HEADERS_COLUMN,
  holdsHeaders,
  OWN_COLUMNS,
  PARTITION,
} from './column.ts';

/** Synapse stops at 1,024 columns, and at 128 characters a name. */
const MAX_COLUMNS = 1000;
const MAX_NAME_LENGTH = 100;

/** By the kinds of value that a property may have. Any other mix is JSON. */
const TYPES: Readonly<Record<string, ColumnType>> = {
  string: 'string',
  integer: 'long',
  number: 'decimal',
  boolean: 'boolean',
  date: 'date',
  'date-time': 'timestamp',
  // Avro's moments, which land as a number when they lie outside the calendar.
  'integer date': 'date',
  'integer date-time': 'timestamp',
};

/** A column of one of these types holds the narrower type's values too. */
const WIDER: Partial<Record<ColumnType, ColumnType>> = {
  long: 'decimal',
  timestamp: 'string',
  date: 'string',
};

export async function currentColumns(
  { config, contracts }: Pipeline,
  stream: Stream,
  known: readonly Column[],
  background: Background
): Promise<Column[]> {
  const contract = await contracts.of(stream, settingsOf(config, stream).contract, { background });
  const kept = schemeOf(config, stream.split('/')[0] as string)?.headers ?? {};
  return withContract(Object.keys(kept).length > 0 ? withHeaders(known) : known, contract?.schema);
}

function withHeaders(known: readonly Column[]): readonly Column[] {
  if (known.some(holdsHeaders)) return known;
  const taken = new Set(known.map(({ name }) => folded(name)));
  return [...known, { name: freeName(HEADERS_COLUMN, taken), type: 'json' }];
}

function freeName(base: string, taken: ReadonlySet<string>): string {
  let name = base;
  for (let count = 2; taken.has(folded(name)); count++) name = `${base}_${count}`;
  return name;
}

/** The list only grows, so a name has one type and one meaning in all of a stream's files. */
export function withContract(known: readonly Column[], schema: JsonSchema | undefined): Column[] {
  const columns = [...known];
  const names = [PARTITION, ...[...OWN_COLUMNS, ...known].map(({ name }) => name)];
  const taken = new Set(names.map(folded));
  const isAltered = (property: string): number => Number(plainName(property) !== property);
  // A property that can keep its name comes before one that would be renamed to it.
  const properties = [...columnTypesOf(schema)].sort(([a], [b]) => isAltered(a) - isAltered(b));
  for (const [property, cells] of properties) {
    if (columns.length >= MAX_COLUMNS) break;
    const type = typeOf(cells, schema, property);
    const earlier = known.filter((column) => column.property === property);
    if (earlier.some((column) => [type, WIDER[type]].includes(column.type))) continue;
    const base = plainName(property) + (earlier.length > 0 ? `_${type}` : '');
    const name = freeName(base, taken);
    taken.add(folded(name));
    columns.push({ name, type, property });
  }
  return columns;
}

function typeOf(cells: Cells, schema: JsonSchema | undefined, property: string): ColumnType {
  const type = cells === TEXT_COLUMN ? 'json' : (TYPES[cells.types.join(' ')] ?? 'json');
  type Keywords = Record<string, unknown> | undefined;
  const own = (schema as { properties?: Record<string, Keywords> }).properties?.[property];
  const branches = [own, own?.anyOf, own?.oneOf].flat() as Keywords[];
  const isFloat = (branch: Keywords): boolean => /^(float|double)$/.test(String(branch?.format));
  const isPast64Bits = (branch: Keywords): boolean =>
    branch?.format === 'uint64' || Number(branch?.maximum ?? branch?.exclusiveMaximum) > 2 ** 63;
  if (type === 'decimal' && branches.some(isFloat)) return 'double';
  return type === 'long' && branches.some(isPast64Bits) ? 'decimal' : type;
}

/** Spark refuses ` ,;{}()=` in a name, and reads a dot as a path. */
function plainName(property: string): string {
  const characters = [...property.replace(/[^\p{L}\p{M}\p{N}_]/gu, '_')];
  return characters.slice(0, MAX_NAME_LENGTH).join('') || '_';
}

/** The engines do not tell letter case apart. */
function folded(name: string): string {
  return name.toUpperCase().toLowerCase();
}
