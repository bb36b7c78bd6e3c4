import type { RecordPosition } from '../records/read.ts';

/** Before an event of the journal or, with `place`, among its records. */
export interface Position {
  readonly segment: number;
  readonly index: number;
  readonly place?: RecordPosition | undefined;
}

/** `to` is not part of it. */
export interface Span {
  readonly from: Position;
  readonly to: Position;
}

/** What a sink has yet to get. It points into the journal, and holds no payload and no key. */
export interface Backlog {
  /** Single notices or records of a short span, by their `itemName`. */
  readonly some?: (Span & { readonly items: readonly string[] }) | undefined;
  /** Everything in a span of any length. */
  readonly all?: Span | undefined;
}

type EventAt = Pick<Position, 'segment' | 'index'>;

export const eventName = ({ segment, index }: EventAt): string => `${segment}/${index}`;

export const itemName = (event: EventAt, part = 0, ordinal = 0): string =>
  `${eventName(event)}/${part}/${ordinal}`;

export const eventOfItem = (item: string): string => item.split('/', 2).join('/');

export function isBefore(a: Position, b: Position): boolean {
  const within = (name: 'part' | 'ordinal'): number =>
    (a.place?.[name] ?? 0) - (b.place?.[name] ?? 0);
  return (a.segment - b.segment || a.index - b.index || within('part') || within('ordinal')) < 0;
}

export function lastSegmentOf({ to }: Span): number {
  return isBefore({ segment: to.segment, index: 0 }, to) ? to.segment : to.segment - 1;
}

/** Whether any of the event lies in the span. */
export function touches({ from, to }: Span, { segment, index }: EventAt): boolean {
  return isBefore(from, { segment, index: index + 1 }) && isBefore({ segment, index }, to);
}

/** Which events a backlog has a share in, in few enough bytes for a blob's metadata. */
export interface Outline {
  readonly events: readonly string[];
  readonly span?: Span | undefined;
}

export function outlineOf({ some, all }: Backlog): Outline {
  return { events: [...new Set(some?.items.map(eventOfItem))], span: all };
}
