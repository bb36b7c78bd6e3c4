import Big from 'big.js';
import { textOf, valueAt } from '../../../canonical/walk.ts';
import type { StreamSettings } from '../../../operations/config/schema.ts';
import { keyReader, pointerOfField } from '../../../pipeline/key.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import { momentOf } from '../../records/moments.ts';
import type { LandedRecord } from '../../records/read.ts';

const MAX_KEY_LENGTH = 1024;
const MAX_RANK_LENGTH = 100;
/** No store takes more, so a longer record is not even decoded. */
const MAX_RECORD_BYTES = 2 ** 21;

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d{1,9})?$/i;

/** What tells the newer of two records with one key. */
export interface Version {
  /** The field that `newestBy` names, as a decimal number. */
  readonly rank?: string | undefined;
  readonly received: string;
  readonly path: string;
  readonly ordinal: number;
}

export interface Row extends Version {
  readonly key: string;
  /** The id, if it is an event's. Erasure finds it by that, also once its segment is deleted. */
  readonly event?: string | undefined;
  /** Those that were kept with a webhook. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** The record exactly, on one line. */
  readonly json: string;
}

/** A total order, so that a store ends the same whatever the order of deliveries. */
export function isNewer(a: Version, b: Version): boolean {
  const byText = (name: 'received' | 'path'): number =>
    Number(a[name] > b[name]) - Number(a[name] < b[name]);
  const byRank = a.rank && b.rank ? Big(a.rank).cmp(b.rank) : 0;
  return (byRank || byText('received') || byText('path') || a.ordinal - b.ordinal) > 0;
}

type Keyed = Pick<LandedRecord, 'id' | 'path' | 'ordinal' | 'json'>;

/** Where the stream names no `key`, an event or a JSON payload goes by its id, and other records by their place. */
function recordKeys(settings: StreamSettings): (record: Keyed) => string | undefined {
  const keyOf = keyReader(settings);
  if (keyOf) return ({ json }) => keyOf(json);
  return ({ id, path, ordinal }) =>
    path.endsWith('.json') || isSegment(path) ? id : `${path}#${ordinal}`;
}

/** Gives a record's row, or the reason why it can have none. */
export function rowMaker(settings: StreamSettings): (record: LandedRecord) => Row | string {
  const keyOf = recordKeys(settings);
  const pointer = settings.newestBy && pointerOfField(settings.newestBy);
  const decoder = new TextDecoder();
  return (record) => {
    const { id, json, received, path, ordinal, headers } = record;
    if (json.length > MAX_RECORD_BYTES) return TOO_LARGE;
    const key = keyOf(record);
    if (key === undefined) return 'The record has no value for its key.';
    if (key.length > MAX_KEY_LENGTH) return `The key is longer than ${MAX_KEY_LENGTH} characters.`;
    const rank = pointer ? rankOf(valueAt(json, pointer)) : undefined;
    if (pointer && !rank) return 'The field that newestBy names holds no number or ISO 8601 time.';
    return {
      key,
      rank,
      received,
      path,
      ordinal,
      ...(isSegment(path) && { event: id }),
      ...(headers && { headers }),
      json: decoder.decode(json),
    };
  };
}

export const TOO_LARGE = 'The record is larger than the sink can hold.';

/** A time becomes seconds since 1970, with every digit of its fraction. */
function rankOf(value: Uint8Array | undefined): string | undefined {
  if (value === undefined || value.length > MAX_RANK_LENGTH) return undefined;
  const text = textOf(value).trim();
  if (NUMBER.test(text)) return text;
  const moment = momentOf(text);
  return (
    moment &&
    Big(`0.${moment.fraction}0`)
      .plus(moment.time / 1000)
      .toFixed()
  );
}
