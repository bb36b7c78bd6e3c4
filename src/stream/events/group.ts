import { Buffer } from 'node:buffer';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import { WORDS } from './fingerprints.ts';

/** Consecutive events that came in one request, and fared alike under the contract. */
export interface Run {
  readonly count: number;
  readonly received: string;
  readonly sender: string;
  /** The version that they passed. */
  readonly contract?: string | undefined;
  /** Those that were kept with a webhook. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
}

/** Events on their way to a segment, or in one. It has no object for each, which would cost most. */
export interface Group {
  readonly fingerprints: Uint32Array;
  /** A JSON string on each line. */
  readonly ids: Uint8Array;
  /** A canonical record on each line. */
  readonly records: Uint8Array;
  readonly runs: readonly Run[];
}

export const NO_EVENTS: Group = {
  fingerprints: new Uint32Array(),
  ids: new Uint8Array(),
  records: new Uint8Array(),
  runs: [],
};

export const countOf = ({ fingerprints }: Pick<Group, 'fingerprints'>): number =>
  fingerprints.length / WORDS;

export const bytesOf = ({ fingerprints, ids, records }: Group): number =>
  fingerprints.byteLength + ids.length + records.length;

export function joined(groups: readonly Group[]): Group {
  if (groups.length === 1) return groups[0] as Group;
  const fingerprints = new Uint32Array(
    WORDS * groups.reduce((sum, each) => sum + countOf(each), 0)
  );
  let at = 0;
  for (const group of groups) {
    fingerprints.set(group.fingerprints, at);
    at += group.fingerprints.length;
  }
  return {
    fingerprints,
    ids: Buffer.concat(groups.map(({ ids }) => ids)),
    records: Buffer.concat(groups.map(({ records }) => records)),
    runs: groups.flatMap(({ runs }) => runs),
  };
}

/** The events at each list's ascending indexes. The lines are found once for all the lists. */
export function selections(group: Group, lists: readonly (readonly number[])[]): Group[] {
  if (lists.length === 1 && lists[0]?.length === countOf(group)) return [group];
  const [idStarts, recordStarts] = [lineStarts(group.ids), lineStarts(group.records)];
  return lists.map((indexes) => ({
    fingerprints: fingerprintsAt(group.fingerprints, indexes),
    ids: linesAt(group.ids, idStarts, indexes),
    records: linesAt(group.records, recordStarts, indexes),
    runs: runsAt(group.runs, indexes),
  }));
}

export const selection = (group: Group, indexes: readonly number[]): Group =>
  selections(group, [indexes])[0] as Group;

export function fingerprintsAt(all: Uint32Array, indexes: readonly number[]): Uint32Array {
  const chosen = new Uint32Array(WORDS * indexes.length);
  let at = 0;
  for (const index of indexes) {
    for (let word = 0; word < WORDS; word++) chosen[at++] = all[WORDS * index + word] as number;
  }
  return chosen;
}

/** Where each line starts, and then where the last one ends. */
export function lineStarts(lines: Uint8Array): number[] {
  const buffer = bufferOf(lines);
  const starts = [0];
  for (let at = 0; at < buffer.length; starts.push(at))
    at = buffer.indexOf(LINE_FEED, at) + 1 || buffer.length;
  return starts;
}

function linesAt(
  lines: Uint8Array,
  starts: readonly number[],
  indexes: readonly number[]
): Uint8Array {
  const pieces: Uint8Array[] = [];
  for (let first = 0, next = 1; first < indexes.length; first = next++) {
    const index = indexes[first] as number;
    while (indexes[next] === index + next - first) next++;
    pieces.push(lines.subarray(starts[index], starts[index + next - first]));
  }
  return Buffer.concat(pieces);
}

function runsAt(runs: readonly Run[], indexes: readonly number[]): Run[] {
  let [end, at] = [0, 0];
  return runs.flatMap((run) => {
    const from = at;
    end += run.count;
    while ((indexes[at] ?? end) < end) at++;
    return at > from ? { ...run, count: at - from } : [];
  });
}
