import { eachChild, endOfValue, kindAt, textOf } from '../../../canonical/walk.ts';
import { refuseNewer } from '../../../lake/stored-format.ts';
import { survivesDouble } from './numbers.ts';
import { formatOf, NEWEST_FORMAT, type Row, type Version } from './row.ts';
import type { Packed } from './store.ts';

/** A string holds 64 KB of UTF-16, and an entity 1 MB and 252 properties. */
const STRING_LENGTH = 32_000;
const MAX_JSON_LENGTH = 15 * STRING_LENGTH;
const MAX_ENTITY_BYTES = 1_000_000;
const MAX_COLUMNS = 220;
const BYTES_A_COLUMN = 16;

const CHUNK = new RegExp(`[^]{1,${STRING_LENGTH}}(?<![\\ud800-\\udbff])`, 'g');
const COLUMN_NAME = /^(?!lg_|(partitionkey|rowkey|timestamp|etag|__proto__)$)[a-z_]\w{0,254}$/i;

export const VERSION_COLUMNS = [
  'lg_format',
  'lg_rule',
  'lg_deleted',
  'lg_runner_up',
  'lg_event',
  'lg_rank',
  'lg_received',
  'lg_path',
  'lg_ordinal',
];

export type Entity = Record<string, unknown> & { readonly RowKey: string };

interface Cell {
  readonly value: string | number | boolean;
  /** Only where the service would take the value for another. */
  readonly type?: 'Edm.Int64' | 'Edm.Double';
}

/** The exact record, cut into strings, and as many of its plain members as fit, as columns. */
export function entityOf(
  row: Row,
  partitionKey: string,
  rowKey: string
): Packed<Entity> | undefined {
  if (row.json.length > MAX_JSON_LENGTH) return undefined;
  const body: Entity = {
    PartitionKey: partitionKey,
    RowKey: rowKey,
    lg_format: formatOf(row),
    lg_key: row.key,
    ...(row.rank && { lg_rank: row.rank }),
    ...(row.rule && { lg_rule: row.rule }),
    ...(row.isDeleted && { lg_deleted: true }),
    ...(row.runnerUp && { lg_runner_up: JSON.stringify(row.runnerUp) }),
    lg_received: row.received,
    lg_path: row.path,
    lg_ordinal: row.ordinal,
    ...(row.event !== undefined && { lg_event: row.event }),
    ...(row.headers && { lg_headers: JSON.stringify(row.headers) }),
    lg_length: row.json.length,
  };
  for (const [index, chunk] of (row.json.match(CHUNK) ?? []).entries()) {
    body[`lg_json${index}`] = chunk;
  }
  if (row.isDeleted) return { body, bytes: Buffer.byteLength(JSON.stringify(body)) };
  let size = 2 * row.json.length;
  for (const [name, { value, type }] of columnsOf(Buffer.from(row.json)).slice(0, MAX_COLUMNS)) {
    size += BYTES_A_COLUMN + 2 * (name.length + String(value).length);
    if (size > MAX_ENTITY_BYTES) break;
    if (type) body[`${name}@odata.type`] = type;
    body[name] = value;
  }
  return { body, bytes: Buffer.byteLength(JSON.stringify(body)) };
}

function columnsOf(json: Uint8Array): [string, Cell][] {
  const columns: [string, Cell][] = [];
  if (kindAt(json) !== 'object') return columns;
  eachChild(json, 0, (start, keyEnd, valueStart) => {
    const end = endOfValue(json, valueStart);
    const name = textOf(json.subarray(start, keyEnd));
    const value = COLUMN_NAME.test(name) ? cellOf(json.subarray(valueStart, end)) : undefined;
    if (value !== undefined) columns.push([name, value]);
    return end;
  });
  return columns;
}

function cellOf(value: Uint8Array): Cell | undefined {
  const kind = kindAt(value);
  if (kind === 'null' || kind === 'object' || kind === 'array') return undefined;
  const text = textOf(value);
  if (kind === 'boolean') return { value: text === 'true' };
  if (text.length > STRING_LENGTH) return undefined;
  if (kind === 'string') return { value: text };
  if (/^-?\d{1,19}$/.test(text)) {
    const integer = BigInt(text);
    if (BigInt.asIntN(32, integer) === integer) return { value: Number(text) };
    if (BigInt.asIntN(64, integer) === integer) return { type: 'Edm.Int64', value: text };
  }
  return survivesDouble(text) ? { type: 'Edm.Double', value: Number(text) } : { value: text };
}

export function versionOf(entity: Record<string, unknown>): Version {
  refuseNewer('A row of the table', entity.lg_format, NEWEST_FORMAT);
  return {
    rank: (entity.lg_rank ?? undefined) as string | undefined,
    rule: (entity.lg_rule ?? undefined) as string | undefined,
    isDeleted: entity.lg_deleted === true,
    runnerUp: entity.lg_runner_up ? JSON.parse(entity.lg_runner_up as string) : undefined,
    event: (entity.lg_event ?? undefined) as string | undefined,
    received: entity.lg_received as string,
    path: entity.lg_path as string,
    ordinal: Number(entity.lg_ordinal),
  };
}

export function rowOf(entity: Record<string, unknown>): Row {
  let json = '';
  for (let index = 0; entity[`lg_json${index}`]; index++) json += entity[`lg_json${index}`];
  const headers = entity.lg_headers ? JSON.parse(entity.lg_headers as string) : undefined;
  return { ...versionOf(entity), key: entity.lg_key as string, headers, json };
}
