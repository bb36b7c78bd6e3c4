import { pointerTo, tokensOf } from '../canonical/pointer.ts';
import {
  eachChild,
  endOfValue,
  holds,
  kindAt,
  spelled,
  textOf,
  valueAt,
} from '../canonical/walk.ts';
import type { BatchSettings } from '../operations/config/settings/batches.ts';
import { type Change, changeIn, rowFinder } from './debezium.ts';

/** Undefined when a field of the key is missing, null, empty, an object or an array. */
export type KeyOf = (record: Uint8Array) => string | undefined;

/** A setting names a member of the record or, if it starts with a slash, is a JSON Pointer. */
export function pointerOfField(field: string): string {
  return field.startsWith('/') ? field : pointerTo(field);
}

export const keyFields = ({ key = [] }: Pick<BatchSettings, 'key'>): string[] => [key].flat();

/**
 * What gives the key of a canonical record or document; undefined for a stream that names none.
 * A key of one field is its text, so 7 and "7" are one key. A key of several is a JSON array of
 * their texts. A field that Debezium's envelope lacks is looked for in the row that it holds.
 *
 * @example
 * keyReader(settingsOf(config, stream))?.(record); // '["A-1","2026-03-04"]'
 */
export function keyReader(settings: Pick<BatchSettings, 'key'>): KeyOf | undefined {
  const finders = keyFields(settings).map((field) => ({
    find: finderOf(field),
    findInRow: rowFinder(pointerOfField(field)),
  }));
  if (finders.length === 0) return undefined;
  return (record) => {
    const texts = finders.map(({ find, findInRow }) => {
      const text = keyTextOf(find(record));
      const change = text === '' ? changeIn(record) : undefined;
      return change ? keyTextOf(findInRow(change)) : text;
    });
    if (texts.includes('')) return undefined;
    return texts.length === 1 ? texts[0] : JSON.stringify(texts);
  };
}

/**
 * Gives a record's change, unless the record has a key of its own: an entry of an audit log may look
 * like Debezium's delete, and is then about another row.
 */
export function changeReader(
  settings: Pick<BatchSettings, 'key'>
): (record: Uint8Array) => Change | undefined {
  const tests = keyFields(settings).map((field) => {
    const pointer = pointerOfField(field);
    const leadsToRow = /^(\/payload)?\/(before|after)\//.test(pointer);
    const [find, findInRow] = [finderOf(field), rowFinder(pointer)];
    return (record: Uint8Array, change: Change): boolean => {
      const own = leadsToRow ? '' : keyTextOf(find(record));
      return own === '' || own === keyTextOf(findInRow(change));
    };
  });
  return (record) => {
    const change = tests.length > 0 ? changeIn(record) : undefined;
    return change && tests.some((isOfRow) => isOfRow(record, change)) ? change : undefined;
  };
}

/** The least record with this key. Its values are texts, since a key does not tell their types. */
export function recordOfKey(settings: Pick<BatchSettings, 'key'>, key: string): object | undefined {
  const fields = keyFields(settings);
  const texts = fields.length === 1 ? [key] : listIn(key);
  if (fields.length === 0 || texts.length !== fields.length) return undefined;
  type Members = Record<string, unknown>;
  const record: Members = Object.create(null);
  for (const [index, field] of fields.entries()) {
    const names = tokensOf(pointerOfField(field));
    const last = names.pop() as string;
    let parent = record;
    for (const name of names) {
      if (typeof parent[name] !== 'object') parent[name] = Object.create(null);
      parent = parent[name] as Members;
    }
    parent[last] = texts[index];
  }
  return record;
}

/** Empty for a key that other settings gave. */
function listIn(key: string): unknown[] {
  try {
    const list: unknown = JSON.parse(key);
    return Array.isArray(list) ? list : [];
  } catch {
    return [];
  }
}

const keyTextOf = (value: Uint8Array | undefined): string =>
  value && !['null', 'object', 'array'].includes(kindAt(value)) ? textOf(value) : '';

/** A plain name is spelled once, and not for each of millions of records. */
function finderOf(field: string): (record: Uint8Array) => Uint8Array | undefined {
  if (field.startsWith('/')) return (record) => valueAt(record, field);
  const key = spelled(field);
  return (record) => {
    let found: Uint8Array | undefined;
    if (kindAt(record) !== 'object') return undefined;
    eachChild(record, 0, (keyStart, keyEnd, start) => {
      const end = endOfValue(record, start);
      if (holds(record, keyStart, keyEnd, key)) found = record.subarray(start, end);
      return found ? record.length : end;
    });
    return found;
  };
}

/** The fields of a key as a person types them: `sku,day` or `sku, day`. */
export const splitFields = (typed: string): string[] =>
  typed.split(',').map((field) => field.trim());
