import { sha256 } from '../../lake/digest.ts';
import type { Stream } from '../../lake/stream.ts';
import type { KeyedVersion } from '../records/versions.ts';

/** A record's place: an event of the journal, a part of it if it is a batch, and a row of that. */
export type Position = readonly [segment: number, event: number, part: number, row: number];

/** That a record was seen. It names no id, and of its values only the rank: the journal knows the rest. */
export interface Entry {
  readonly value: string;
  readonly time: number;
  readonly position: Position;
  /** `unordered` has no value for `newestBy`, and so is never current. */
  readonly kind: 'record' | 'delete' | 'unordered';
  readonly rank: string | undefined;
}

const KINDS: Readonly<Record<string, Entry['kind']>> = { r: 'record', d: 'delete', u: 'unordered' };

const HASH_DIGITS = 24;
/** Three hexadecimal digits choose one of a run's 4,096 slots. */
const SLOT_DIGITS = 3;

/** Stands for the key of a record that is a list, whose items may have any. No real key is empty. */
export const LISTS = '';

export function entityOf(stream: Stream, key: string): string {
  return sha256(`${stream} ${key}`).slice(0, HASH_DIGITS);
}

export function slotOf(entity: string): number {
  return Number.parseInt(entity.slice(0, SLOT_DIGITS), 16);
}

export function slotOfLine(lines: Uint8Array, start: number): number {
  return slotOf(String.fromCharCode(...lines.subarray(start, start + SLOT_DIGITS)));
}

/** `record` is canonical and on one line, so that a value has one hash in every format. */
export function lineOf(
  entity: string,
  record: Uint8Array,
  version: KeyedVersion | undefined,
  time: number,
  at: Position
): string {
  const kind = version ? (version.isDeleted ? 'd' : 'r') : 'u';
  const order = version?.rank ? ` ${kind} ${version.rank}` : kind === 'r' ? '' : ` ${kind}`;
  return `${entity} ${sha256(record).slice(0, HASH_DIGITS)} ${time} ${at.join(' ')}${order}\n`;
}

export function entityOfLine(line: string): string {
  return line.slice(0, HASH_DIGITS);
}

export function entryOf(line: string): Entry {
  const [, value = '', ...rest] = line.split(' ');
  const [time = 0, segment = 0, event = 0, part = 0, row = 0] = rest.map(Number);
  const kind = KINDS[rest[5] ?? 'r'] as Entry['kind'];
  const rank = rest.slice(6).join(' ') || undefined;
  return { value, time, position: [segment, event, part, row], kind, rank };
}

/** By the time received. The journal's order breaks ties, but a late hint can upset that. */
export function byArrival(a: Entry, b: Entry): number {
  const steps = a.position.map((step, index) => step - (b.position[index] as number));
  return a.time - b.time || (steps.find((step) => step !== 0) ?? 0);
}
