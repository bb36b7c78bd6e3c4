import { LakegateError } from '../../../base/errors/error.ts';
import { LINE_FEED } from '../../../canonical/ascii.ts';
import { canonicalize } from '../../../canonical/index.ts';
import { endOfValue } from '../../../canonical/walk.ts';
import type { Decoded } from '../../../formats/decoded.ts';
import type { DiffLimits } from './limits.ts';
import { type Difference, patchOf } from './patch.ts';
import { unifiedOf } from './unified.ts';

/** One of the two things compared, in canonical form. */
export interface Side extends Pick<Decoded, 'extension' | 'stored' | 'value'> {
  readonly name: string;
}

export type Style = 'patch' | 'unified';

export interface Comparison extends Difference {
  readonly isSame: boolean;
}

/** A diff that left out the rows that did not decode could call two different files the same. */
export function sideOf(name: string, decoded: Decoded): Side {
  const rejected = decoded.kind === 'records' ? decoded.rejected[0] : undefined;
  if (rejected) throw new LakegateError(rejected.code, rejected.message, rejected);
  const { extension, stored, value } = decoded;
  return { name, extension, stored, value };
}

/** Gives `{"changes":[…]}`, or a unified diff, which is empty for the same value. */
export function compare(from: Side, to: Side, style: Style, limits: DiffLimits): Comparison {
  const isAlike = isRecords(from) === isRecords(to);
  const before = isAlike ? from.value : asDocument(from, limits);
  const after = isAlike ? to.value : asDocument(to, limits);
  const isSame = before.length === after.length && Buffer.compare(before, after) === 0;
  const { bytes, isCoarse } = differenceOf();
  return { bytes, isCoarse, isSame };

  function differenceOf(): Difference {
    if (isSame)
      return { bytes: Buffer.from(style === 'patch' ? FRAME.join('[]') : ''), isCoarse: false };
    if (style === 'patch') {
      return isAlike && isRecords(from)
        ? patchOf(arrayOf(before), arrayOf(after), limits, FRAME)
        : patchOf(before, after, limits, FRAME);
    }
    const isStored = isAlike && from.extension === to.extension;
    const first = { name: from.name, text: isStored ? from.stored : before };
    return unifiedOf(first, { name: to.name, text: isStored ? to.stored : after }, limits);
  }
}

const FRAME = ['{"changes":', '}'] as const;

function asDocument(side: Side, { bytes }: DiffLimits): Uint8Array {
  if (!isRecords(side)) return side.value;
  return canonicalize(arrayOf(side.value), { maxOutputBytes: bytes });
}

/** Records, and the documents of a YAML stream, compare as the items of an array. */
export function isRecords({ extension, value }: Side): boolean {
  if (extension === 'yaml') return endOfValue(value, 0) + 1 < value.length;
  return extension === 'ndjson';
}

function arrayOf(records: Uint8Array): Uint8Array {
  const array = Buffer.concat([Buffer.from('['), records.subarray(0, -1), Buffer.from(']')]);
  for (let at = array.indexOf(LINE_FEED); at >= 0; at = array.indexOf(LINE_FEED, at)) {
    array[at] = 0x2c;
  }
  return array;
}
