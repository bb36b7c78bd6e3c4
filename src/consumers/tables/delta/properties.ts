// A table's protocol and properties: those that Lakegate sets, obeys, or cannot write under.

import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../base/units.ts';
import { type LogState, PROTOCOL, type TableMetadata } from './actions.ts';

export const CHECKPOINT_INTERVAL = 100;

const LOG_RETENTION = 'delta.logRetentionDuration';
const FILE_RETENTION = 'delta.deletedFileRetentionDuration';
const WEEK_MS = 7 * DAY_MS;

/** Delta's default of 30 days would leave millions of files in a busy table's log. */
export const PROPERTIES = {
  'delta.checkpointInterval': String(CHECKPOINT_INTERVAL),
  [LOG_RETENTION]: 'interval 7 days',
  [FILE_RETENTION]: 'interval 7 days',
};

const UNIT_MS: Readonly<Record<string, number>> = {
  microsecond: 0.001,
  millisecond: 1,
  second: 1000,
  minute: MINUTE_MS,
  hour: HOUR_MS,
  day: DAY_MS,
  week: WEEK_MS,
};

/** As in `interval 1 week 2 days`. NaN for any other text. */
function intervalMs(text: string): number {
  const words = text.toLowerCase().trim().split(/\s+/);
  if (words[0] === 'interval') words.shift();
  let total = words.length === 0 ? Number.NaN : 0;
  for (let index = 0; index < words.length; index += 2) {
    total += Number(words[index]) * Number(UNIT_MS[words[index + 1]?.replace(/s$/, '') ?? '']);
  }
  return total;
}

/** Never under an hour, for the sake of running queries. What cannot be read means for ever. */
function retentionMs(text: string | undefined, unsetMs: number): number {
  const ms = text === undefined ? unsetMs : intervalMs(text);
  return ms >= 0 ? Math.max(ms, HOUR_MS) : Infinity;
}

/** How long a file stays after it has left the table. */
export const fileRetentionMs = (metadata: TableMetadata | undefined): number =>
  retentionMs(metadata?.configuration[FILE_RETENTION], WEEK_MS);

export function logRetentionMs(metadata: TableMetadata | undefined): number {
  const configuration = metadata?.configuration ?? {};
  if (/^false$/i.test(configuration['delta.enableExpiredLogCleanup'] ?? '')) return Infinity;
  return retentionMs(configuration[LOG_RETENTION], 30 * DAY_MS);
}

const START_ANEW = 'move the folder away and run "lakegate rebuild"';

/** Why Lakegate must not write to a table in this state, and what to do about it. */
export function unsupportedIn({ protocol, metadata }: LogState): string | undefined {
  if (metadata === undefined) return undefined;
  const properties = Object.entries(metadata.configuration);
  // Constraints raise the protocol too, but their name tells more.
  const constraint = properties.find(([name]) => name.startsWith('delta.constraints.'));
  if (constraint || metadata.schemaString.includes('"delta.invariants":')) {
    return `has a constraint (${constraint?.[0] ?? 'delta.invariants'}), which Lakegate cannot check. Drop the constraint and its table feature, or ${START_ANEW}`;
  }
  const { minReaderVersion: reader, minWriterVersion: writer } = protocol;
  if (!(reader <= PROTOCOL.minReaderVersion && writer <= PROTOCOL.minWriterVersion)) {
    const features = new Set([
      ...(protocol.readerFeatures ?? []),
      ...(protocol.writerFeatures ?? []),
    ]);
    const named = features.size > 0 ? ` (${[...features].join(', ')})` : '';
    return `now needs reader version ${reader} and writer version ${writer}${named}, and Lakegate writes versions 1 and 2. Undo that with ALTER TABLE … DROP FEATURE, or ${START_ANEW}`;
  }
  if (metadata.partitionColumns.length > 0) {
    return `is now partitioned, and Lakegate writes no partitions. To start anew, ${START_ANEW}`;
  }
  for (const [name, value] of properties) {
    const unset = 'Remove it with ALTER TABLE … UNSET TBLPROPERTIES';
    if (name === 'delta.appendOnly' && /^true$/i.test(value)) {
      return `has the property ${name}, which forbids corrections and erasure. ${unset}`;
    }
    if (name === 'delta.setTransactionRetentionDuration') {
      return `has the property ${name}, under which it would forget which rows it holds. ${unset}`;
    }
  }
  return undefined;
}
