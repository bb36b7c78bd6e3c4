// Debezium's envelope of a change, alone or as the `payload` beside a `schema`.

import { kindAt, textOf, valueFinder } from '../canonical/walk.ts';

export interface Change {
  /** Create, update, delete, a snapshot's read, truncate, or a message in the database's log. */
  readonly op: 'c' | 'u' | 'd' | 'r' | 't' | 'm';
  readonly envelope: Uint8Array;
  /** `after`, or `before` for a delete. */
  readonly row: Uint8Array | undefined;
}

type Find = (json: Uint8Array) => Uint8Array | undefined;

const [opIn, payloadIn, beforeIn, afterIn, sourceIn] = [
  '/op',
  '/payload',
  '/before',
  '/after',
  '/source',
].map(valueFinder) as [Find, Find, Find, Find, Find];

const asObject = (value: Uint8Array | undefined): Uint8Array | undefined =>
  value && kindAt(value) === 'object' ? value : undefined;

export function changeIn(record: Uint8Array): Change | undefined {
  const envelope = opIn(record) ? record : payloadIn(record);
  const value = envelope && opIn(envelope);
  if (!envelope || value?.length !== 3 || !/^[cudrtm]$/.test(textOf(value))) return undefined;
  const op = textOf(value) as Change['op'];
  const row = asObject(op === 'd' ? beforeIn(envelope) : afterIn(envelope));
  const hasNoRow = op === 't' || op === 'm';
  return (hasNoRow ? asObject(sourceIn(envelope)) : row) && { op, envelope, row };
}

export const TRUNCATE =
  'The record is a truncate, which names no key. Earlier records stay current';

/** A message, or the tombstone that follows a delete so that Kafka can compact its log. */
export function changesNoRow(record: Uint8Array): boolean {
  if (kindAt(record) === 'null' || changeIn(record)?.op === 'm') return true;
  return record.length < 64 && isWrappedNull(textOf(record));
}

const isWrappedNull = (json: string): boolean =>
  json.replace(/\s/g, '') === '{"payload":null,"schema":null}';

/** Finds a field of a change's row, whether the pointer starts in the row or leads through `after`. */
export function rowFinder(pointer: string): (change: Change) => Uint8Array | undefined {
  const find = valueFinder(pointer.replace(/^(\/payload)?\/after(?=\/)/, ''));
  return ({ row }) => row && find(row);
}

/** The fields of `source` that give a place in the database's log, by connector. */
const POSITIONS = [
  // MySQL and MariaDB
  ['file', 'pos', 'row'],
  // SQL Server and Db2
  ['commit_lsn', 'change_lsn', 'event_serial_no'],
  // PostgreSQL
  ['lsn'],
  // Oracle
  ['scn', 'ssn'],
].map((names) => names.map((name) => valueFinder(`/${name}`)));

/** For other connectors. */
const TIME = ['/ts_ms', '/ord'].map(valueFinder);

/** Whole numbers that grow with each change of a row, the most significant first. */
export function positionOf({ envelope }: Change): string[] {
  const source = asObject(sourceIn(envelope));
  if (source === undefined) return [];
  // An incremental snapshot has null there, and its time cannot be compared with a position.
  const finders = POSITIONS.find(([first]) => first?.(source)) ?? TIME;
  const numbers = finders.map((find) => numberIn(find(source)));
  return numbers[0] === undefined ? [] : numbers.map((each) => each ?? '0');
}

/** Reads `24023128`, `mysql-bin.000003` and `00000027:00000758:0005`. */
function numberIn(value: Uint8Array | undefined): string | undefined {
  const text = value && value.length <= 256 ? textOf(value) : '';
  if (/^[\da-f]+(:[\da-f]+)+$/i.test(text)) return String(BigInt(`0x${text.replaceAll(':', '')}`));
  return /(?:^|\.)0*(\d+)$/.exec(text)?.[1];
}
