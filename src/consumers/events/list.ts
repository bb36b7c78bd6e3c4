import { LakegateError } from '../../base/errors/error.ts';
import type { Lake, Page } from '../../lake/lake.ts';
import { eventsIn } from '../../stream/events/segment.ts';
import { withSegment } from '../records/segments.ts';

export interface ListedEvent {
  readonly id: string;
  readonly ordinal: number;
  readonly size: number;
  readonly received: string;
  readonly key: string;
  readonly contract?: string | undefined;
}

/** The cursor is an ordinal, which an erasure between two pages does not move. */
export async function listEvents(
  lake: Lake,
  path: string,
  { cursor, limit }: { cursor: number; limit: number }
): Promise<Page<ListedEvent>> {
  const page = await withSegment(lake, path, ({ bytes }) => {
    const rest = eventsIn(bytes).filter(({ ordinal }) => ordinal >= cursor);
    const items = rest.slice(0, limit).map(({ id, ordinal, json, received, sender, contract }) => {
      return { id, ordinal, size: json.length, received, key: sender, contract };
    });
    return { items, cursor: rest[limit]?.ordinal.toString() };
  });
  if (page) return page;
  throw new LakegateError('not_found', 'No segment has this path.');
}
