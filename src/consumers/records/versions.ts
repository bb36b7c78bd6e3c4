// The one rule of order among the versions of a key: by rank, then by arrival.
//
// A version with no rank, such as a bare delete, takes the highest rank that had arrived before it.
// So it beats all that came earlier, and loses to a later one that is not out of date. No comparison
// of two versions alone can say that: use `inOrder` on all of them, or keep their `Latest`.

import { textOf, valueFinder } from '../../canonical/walk.ts';
import type { VersionSettings } from '../../operations/config/schema.ts';
import {
  type Change,
  changesNoRow,
  positionOf,
  rowFinder,
  TRUNCATE,
} from '../../pipeline/debezium.ts';
import { changeReader, keyReader, pointerOfField } from '../../pipeline/key.ts';
import { isSegment } from '../../stream/events/paths.ts';
import { rankOf, sortable } from './ranks.ts';
import type { LandedRecord } from './read.ts';

const MAX_KEY_LENGTH = 1024;

/** What tells the newer of two records with one key. */
export interface Version {
  /** The field that `newestBy` names, and then a change's place in its database's log. */
  readonly rank?: string | undefined;
  readonly received: string;
  readonly path: string;
  readonly ordinal: number;
}

export interface KeyedVersion extends Version {
  readonly key: string;
  readonly isDeleted: boolean;
}

type Versioned = Pick<LandedRecord, 'id' | 'path' | 'ordinal' | 'received' | 'json'>;

/** The one reason for having no version that is no fault, so such a record is passed over. */
export const NO_CHANGE = 'The record is a tombstone or a message, which changes no row.';

/**
 * Gives a record's version, or the reason why it has none. Where the stream names no `key`, an event
 * or a JSON payload goes by its id, other records go by their place, and none is a delete.
 */
export function versionReader(
  settings: VersionSettings
): (record: Versioned) => KeyedVersion | string {
  const keyOf = keyReader(settings);
  const changeIn = changeReader(settings);
  const rankIn = settings.newestBy ? rankReader(settings.newestBy) : undefined;
  const isMarked = deleteReader(settings);
  return ({ id, json, received, path, ordinal }) => {
    const change = changeIn(json);
    if (change?.op === 't') return `${TRUNCATE}.`;
    const hasOwnId = path.endsWith('.json') || isSegment(path);
    const key = keyOf ? keyOf(json) : hasOwnId ? id : `${path}#${ordinal}`;
    if (key === undefined) {
      return changesNoRow(json) ? NO_CHANGE : 'The record has no value for its key.';
    }
    if (key.length > MAX_KEY_LENGTH) return `The key is longer than ${MAX_KEY_LENGTH} characters.`;
    const isDeleted = keyOf !== undefined && (change?.op === 'd' || isMarked(json, change));
    const position = change ? positionOf(change) : [];
    const value = rankIn?.(json, change);
    if (rankIn && value === undefined && !isDeleted) {
      return 'The field that newestBy names holds no number or ISO 8601 time.';
    }
    const numbers = rankIn ? value && [value, ...position] : position;
    const rank = numbers ? numbers.join(' ') || undefined : undefined;
    return { key, rank, isDeleted, received, path, ordinal };
  };
}

type Read<Value> = (json: Uint8Array, change: Change | undefined) => Value;

function fieldReader(field: string): Read<Uint8Array | undefined> {
  const find = valueFinder(pointerOfField(field));
  const findInRow = rowFinder(pointerOfField(field));
  return (json, change) => find(json) ?? (change && (find(change.envelope) ?? findInRow(change)));
}

function rankReader(field: string): Read<string | undefined> {
  const read = fieldReader(field);
  return (json, change) => {
    const rank = rankOf(read(json, change));
    // Where the database logs only a deleted row's key, Debezium fills required columns with zero.
    return change?.op === 'd' && Number(rank) === 0 ? undefined : rank;
  };
}

/** Values are compared as text, as keys are, since a CSV file has `"true"`. A missing field is null. */
function deleteReader({ deletedWhen = {} }: VersionSettings): Read<boolean> {
  const tests = Object.entries(deletedWhen).map(([field, wanted]): Read<boolean> => {
    const read = fieldReader(field);
    const isNegated = typeof wanted === 'object' && wanted !== null && 'not' in wanted;
    const texts = [isNegated ? wanted.not : wanted].flat().map(String);
    return (json, change) => {
      const value = read(json, change);
      return texts.includes(value ? textOf(value) : 'null') !== isNegated;
    };
  });
  return (json, change) => tests.length > 0 && tests.every((test) => test(json, change));
}

const byText = (a: string, b: string): number => Number(a > b) - Number(a < b);

const byArrival = (a: Version, b: Version): number =>
  byText(a.received, b.received) || byText(a.path, b.path) || a.ordinal - b.ordinal;

const sortKeyOf = ({ rank }: Version): string => (rank ? sortable(rank) : '');

/** A total order, in which no rank is the lowest. It is the whole rule if both have a rank, or neither. */
export function isNewer(a: Version, b: Version): boolean {
  return (byText(sortKeyOf(a), sortKeyOf(b)) || byArrival(a, b)) > 0;
}

/** All the versions of one key, oldest first. */
export function inOrder<Each extends Version>(versions: readonly Each[]): Each[] {
  let highest = '';
  const placed = versions.toSorted(byArrival).map((version) => {
    const own = sortKeyOf(version);
    if (own > highest) highest = own;
    return { version, sortKey: own || highest };
  });
  // The sort is stable.
  return placed.sort((a, b) => byText(a.sortKey, b.sortKey)).map(({ version }) => version);
}

/** All that a store must keep of a key to end the same whatever the order of deliveries. */
export interface Latest<Each extends Version = Version> {
  readonly ranked?: Each | undefined;
  readonly unranked?: Each | undefined;
}

/** The same object if the version changes nothing. */
export function withVersion<Each extends Version>(
  latest: Latest<Each>,
  version: Each
): Latest<Each> {
  const kind = version.rank ? 'ranked' : 'unranked';
  const known = latest[kind];
  return known && !isNewer(version, known) ? latest : { ...latest, [kind]: version };
}

/** The last of `inOrder`. */
export function newestOf<Each extends Version>({
  ranked,
  unranked,
}: Latest<Each>): Each | undefined {
  if (!ranked || !unranked) return ranked ?? unranked;
  return byArrival(unranked, ranked) > 0 ? unranked : ranked;
}
