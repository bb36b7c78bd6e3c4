import type { VersionSettings } from '../../../operations/config/schema.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import type { LandedRecord } from '../../records/read.ts';
import { ruleOf } from '../../records/rule.ts';
import {
  type Latest,
  type Version as Ordered,
  versionReader,
  withVersion,
} from '../../records/versions.ts';

/** No store takes more, so a longer record is not even decoded. */
const MAX_RECORD_BYTES = 2 ** 21;

export const TOO_LARGE = 'The record is larger than the sink can hold.';

export interface Version extends Ordered {
  /** The row is then a tombstone: it holds no record, and keeps older versions out. */
  readonly isDeleted?: boolean | undefined;
  /** The id, if it is an event's. Erasure finds it by that, also once its segment is deleted. */
  readonly event?: string | undefined;
  /** From `ruleOf`. Release 0.1.0 stored none. */
  readonly rule?: string | undefined;
  /** The other one of the key's `Latest`, where some of its versions have a rank and some have none. */
  readonly runnerUp?: Version | undefined;
}

export interface Row extends Version {
  readonly key: string;
  /** Where a listing found it. After a change of `key`, the key no longer tells. */
  readonly partition?: string | undefined;
  /** Those that were kept with a webhook. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** The record exactly, on one line. Empty in a tombstone. */
  readonly json: string;
}

export const NEWEST_FORMAT = 2;

/** A reader of format 1 would take a tombstone for a record, and compare by one number. */
export const formatOf = ({ isDeleted, runnerUp, rank }: Version): number =>
  isDeleted || runnerUp || rank?.includes(' ') ? 2 : 1;

export function factsOf({ rank, isDeleted, received, path, ordinal, event }: Version): Version {
  return { rank, isDeleted, received, path, ordinal, event };
}

/** The row's own version comes first. */
export const versionsIn = (row: Version): Version[] => (row.runnerUp ? [row, row.runnerUp] : [row]);

export const latestOf = (versions: readonly Version[]): Latest<Version> =>
  versions.reduce<Latest<Version>>(withVersion, {});

/** Gives a record's row, or the reason why it can have none. */
export function rowMaker(settings: VersionSettings): (record: LandedRecord) => Row | string {
  const versionOf = versionReader(settings);
  const rule = ruleOf(settings);
  const decoder = new TextDecoder();
  return (record) => {
    const { id, json, path, headers } = record;
    const version = versionOf(record);
    if (typeof version === 'string') return version;
    const facts = { ...version, rule, ...(isSegment(path) && { event: id }) };
    if (version.isDeleted) return { ...facts, json: '' };
    if (json.length > MAX_RECORD_BYTES) return TOO_LARGE;
    return { ...facts, ...(headers && { headers }), json: decoder.decode(json) };
  };
}

/** Whether these settings would give a row's record the key and the rank that it has. */
export function followsRule(settings: VersionSettings, row: Row): boolean {
  const record = { ...row, id: row.event ?? row.key, json: Buffer.from(row.json) };
  const version = versionReader(settings)(record);
  if (typeof version === 'string' || version.isDeleted) return false;
  return version.key === row.key && version.rank === (row.rank ?? undefined);
}
