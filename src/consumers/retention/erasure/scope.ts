import { rawPath } from '../../../lake/paths.ts';
import type { Stream } from '../../../lake/stream.ts';
import { CLOCK_SKEW_MS } from '../../../stream/commits.ts';
import { isSegment } from '../../../stream/events/paths.ts';
import type { Erasure, EventPlace } from '../shapes.ts';
import type { Edit } from './edit.ts';

export interface Scope extends Pick<Erasure, 'ids' | 'batches' | 'events' | 'upTo'> {
  /** The erasure whose edit tells the rows, where ids do not. */
  readonly edits?: string | undefined;
}

export const rawPathsOf = (stream: Stream, id: string): string[] =>
  ['json', 'yaml', 'ndjson'].map((extension) => rawPath(stream, id, extension));

/** A payload's path, or the folder of a batch's part. */
export const ownerOf = (path: string): string => path.split('/', 4).join('/');

export function ownersIn(stream: Stream, { ids, batches }: Scope): string[] {
  const folders = batches.map((id) => `raw/${stream}/${id}`);
  return [...ids.flatMap((id) => rawPathsOf(stream, id)), ...folders];
}

/** The isolate that received an event may have a clock that is ahead. */
export const lastEventTime = ({ upTo = '' }: Scope): number => Date.parse(upTo) + CLOCK_SKEW_MS;

const isAt = (a: EventPlace, b: EventPlace): boolean =>
  a.path === b.path && a.ordinal === b.ordinal;

/** Each place once. Undefined for none. */
export function withPlaces(
  known: readonly EventPlace[] = [],
  found: readonly EventPlace[]
): EventPlace[] | undefined {
  const all = [...known, ...found.filter((place) => !known.some((each) => isAt(each, place)))];
  return all.length > 0 ? all : undefined;
}

/** `id` matters only for an event. */
type Covered = EventPlace & { readonly received: string; readonly id?: string | undefined };

/** Tells the rows that an erasure covers. A later landing of the id is not among them. */
export function coverOf(stream: Stream, scope: Scope): (row: Covered) => boolean {
  const owners = new Set(ownersIn(stream, scope));
  const ids = new Set<string | undefined>(scope.ids);
  const { upTo = '', events = [] } = scope;
  return (row) => {
    const { id, path, received } = row;
    if (ids.has(id) && isSegment(path)) {
      return received <= upTo || events.some((place) => isAt(place, row));
    }
    return received <= upTo && owners.has(ownerOf(path));
  };
}

/** Gives a row itself if it stays as it is, and undefined if it goes. */
export type RowEditor = <Row extends { readonly json: Uint8Array; readonly received: string }>(
  row: Row
) => Row | undefined;

export function rowEditor(scope: Scope, edit: Edit): RowEditor {
  const last = new Date(lastEventTime(scope)).toISOString();
  return (row) => {
    const json = row.received > last ? undefined : edit.record(row.json, 'stored');
    if (json === undefined) return row;
    return json === 'remove' ? undefined : { ...row, json };
  };
}
