import { WORDS } from './fingerprints.ts';
import { bytesOf, countOf, type Group, joined, lineStarts, selections } from './group.ts';
import { SEGMENT_BYTES, SEGMENT_EVENTS } from './segment.ts';

const fits = (events: number, bytes: number): boolean =>
  events <= SEGMENT_EVENTS && bytes <= SEGMENT_BYTES;

/** How many of these groups, from the first, one segment holds. The first always counts. */
export function groupsThatFit(groups: readonly Group[]): number {
  let [events, bytes] = [0, 0];
  const end = groups.findIndex((group, at) => {
    events += countOf(group);
    bytes += bytesOf(group);
    return at > 0 && !fits(events, bytes);
  });
  return end < 0 ? groups.length : end;
}

/** The same events in the same order, in groups that each fit a segment. */
export function* inSegments(groups: readonly Group[]): Generator<Group> {
  const left = groups.flatMap(cutToFit);
  while (left.length > 0) yield joined(left.splice(0, groupsThatFit(left)));
}

function cutToFit(group: Group): Group[] {
  if (fits(countOf(group), bytesOf(group))) return [group];
  const [ids, records] = [lineStarts(group.ids), lineStarts(group.records)];
  const bytesBefore = (index: number): number =>
    (ids[index] as number) + (records[index] as number) + 4 * WORDS * index;
  const lists: number[][] = [];
  for (let index = 0, first = 0; index < countOf(group); index++) {
    if (index === 0 || !fits(index + 1 - first, bytesBefore(index + 1) - bytesBefore(first))) {
      first = index;
      lists.push([]);
    }
    lists.at(-1)?.push(index);
  }
  return selections(group, lists);
}
