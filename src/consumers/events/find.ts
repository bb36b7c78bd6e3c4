import { LakegateError } from '../../base/errors/error.ts';
import { withClaim } from '../../base/memory.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { storedIdsOf } from '../../pipeline/stored-id.ts';
import { layoutPath } from '../../stream/events/layout.ts';
import { isSegment } from '../../stream/events/paths.ts';
import { eventsIn, type SegmentEvent } from '../../stream/events/segment.ts';
import { withSegment } from '../records/segments.ts';
import { type AddFile, rowCountOf } from '../tables/delta/actions.ts';
import { inLake, latestIn, mayHoldEvent } from '../tables/files.ts';
import { readOrigins } from '../tables/parquet/read.ts';
import { FILE_WEIGHT, ROWS_SCANNED } from '../tables/sizes.ts';
import { readChangedTable } from '../tables/table.ts';

const FILES_SCANNED = 40;

export interface FoundEvent extends SegmentEvent {
  readonly path: string;
}

export interface Search {
  /** Without it, the id's latest landing is looked for. */
  readonly segment?: string | undefined;
  /** Set for a reader, who could otherwise try guesses at a sensitive id and learn its hash. */
  readonly isStoredId?: boolean;
}

/** `id` is as it was sent or as it is stored. */
export async function findEvent(
  runtime: Runtime,
  stream: Stream,
  id: string,
  { segment, isStoredId = false }: Search = {}
): Promise<FoundEvent> {
  const { lake } = runtime;
  const place = segment === undefined ? await runtime.events.locate(stream, id) : undefined;
  const ids = place || isStoredId ? [id] : await storedIdsOf(runtime, stream, id);
  const path = place?.path ?? segment ?? (await segmentInTable(lake, stream, ids));
  if (path === undefined) throw notFound(stream);
  const isWanted = (event: SegmentEvent): boolean =>
    place ? event.ordinal === place.ordinal : ids.includes(event.id);
  const found = await withSegment(lake, path, ({ bytes }) => {
    const event = eventsIn(bytes).find(isWanted);
    // A copy, or all of the segment would stay in memory.
    return event && { ...event, path, json: new Uint8Array(event.json) };
  });
  if (found && (found.id === id || !isStoredId)) return found;
  // A reader gets one answer for every cause, which tells nothing of an id that is stored as a hash.
  if (isStoredId) throw notFound(stream);
  throw new LakegateError('not_found', 'Its segment is deleted, or holds no event with this id.');
}

const notFound = (stream: Stream): LakegateError =>
  new LakegateError(
    'not_found',
    `No recent event of ${stream} is stored under this id. To look further back, query the table's _id with "lakegate query".`
  );

/** The newest files first, for as long as a request may take. */
async function segmentInTable(
  lake: Lake,
  stream: Stream,
  ids: readonly string[]
): Promise<string | undefined> {
  // The paths of payloads may lie to both sides of the segments' folder.
  if ((await lake.head(layoutPath(stream))) === undefined) return undefined;
  const { snapshot } = await readChangedTable(lake, stream);
  const files = [...snapshot.files.values()]
    .filter((file) => mayHoldEvent(file, stream, ids))
    .sort((a, b) => latestIn(b) - latestIn(a));
  let rows = 0;
  for (const [index, file] of files.entries()) {
    rows += rowCountOf(file) ?? Infinity;
    if (index === FILES_SCANNED || rows > ROWS_SCANNED) break;
    const path = await withClaim(FILE_WEIGHT, () => segmentInFile(lake, stream, file, ids));
    if (path) return path;
  }
  return undefined;
}

async function segmentInFile(
  lake: Lake,
  stream: Stream,
  file: AddFile,
  ids: readonly string[]
): Promise<string | undefined> {
  let latest: { path: string; received: string } | undefined;
  for await (const rows of readOrigins(lake, inLake(stream, file))) {
    for (const row of rows) {
      const isLater = ids.includes(row.id) && row.received > (latest?.received ?? '');
      if (isLater && isSegment(row.path)) latest = row;
    }
  }
  return latest?.path;
}
