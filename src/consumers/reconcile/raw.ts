import pMap from 'p-map';
import { claim, withMemory } from '../../base/memory.ts';
import { linesOf } from '../../canonical/bytes.ts';
import { WORKER_LIMITS } from '../../canonical/limits.ts';
import { digestOf } from '../../lake/digest.ts';
import { ifArchived } from '../../lake/errors.ts';
import type { BlobInfo, Page } from '../../lake/lake.ts';
import { nextBlobs } from '../../lake/pages.ts';
import { refuseNewer } from '../../lake/stored-format.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { readBatch } from '../../sources/batches/log.ts';
import { landingOf } from '../../stream/event.ts';
import { isSegment } from '../../stream/events/paths.ts';
import { eventsIn } from '../../stream/events/segment.ts';
import { formOf } from '../records/form.ts';
import { documentsIn, isEmptied } from '../records/gaps.ts';
import { PIECE_RECORDS } from '../records/read.ts';
import { DamagedSegment, type Segment, withSegment } from '../records/segments.ts';
import { AT_ONCE, isManifest } from '../retention/blobs.ts';
import { withRow } from './checksum.ts';
import type { Item } from './shapes.ts';
import { SinkProbe } from './sinks.ts';

const BLOBS_A_PAGE = 500;
const BYTES_A_PAGE = 16 * 2 ** 20;
/** What checking an event takes, as bytes of a payload. A segment's size does not tell it. */
const BYTES_AN_EVENT = 100;

const DAMAGED = 'Its content does not match its digest.';
const ARCHIVED = 'It is in the archive tier, and cannot be read.';

type Content = Pick<Item<'raw'>, 'rows' | 'sum' | 'fault'>;

/** Reads the next blobs of `raw/`, and checks each against its digest. */
export async function rawPage(
  runtime: Runtime,
  stream: Stream,
  from: string | undefined
): Promise<Page<Item<'raw'>>> {
  const { lake } = runtime;
  const list = (cursor?: string): Promise<Page<BlobInfo>> =>
    lake.list(`raw/${stream}/`, { cursor, limit: BLOBS_A_PAGE });
  const sizeOf = ({ size, metadata }: BlobInfo): number =>
    size + BYTES_AN_EVENT * (Number(metadata.events) || 0);
  const page = await nextBlobs(list, from, BYTES_A_PAGE, sizeOf);
  const probe = new SinkProbe(runtime, stream);
  const check = async (blob: BlobInfo): Promise<Item<'raw'>[]> => {
    const { digest, received, batch } = blob.metadata;
    const content = await contentOf(runtime, blob, probe);
    if (content === undefined) return [];
    const logged = batch === undefined ? undefined : await readBatch(lake, batch);
    const isOpen = logged && !logged.isClosed;
    const { path, modified } = blob;
    return [{ path, received, digest, modified: modified.getTime(), isOpen, ...content }];
  };
  const items = (await pMap(page.items, check, AT_ONCE)).flat();
  const faults = await probe.faults();
  // A write whose request died before its coordinator heard of it, and that nobody sent again.
  const sound = new Set(items.filter(({ fault }) => !fault).map(({ path }) => path));
  const landings = page.items.flatMap((blob) => (sound.has(blob.path) && landingOf(blob)) || []);
  const adopted = new Set((await runtime.journal.append(stream, landings)).map(({ path }) => path));
  const described = items.map((item) => ({
    ...item,
    absent: faults.get(item.path),
    isAdopted: adopted.has(item.path) || undefined,
  }));
  return { ...page, items: described };
}

/** Undefined for a blob that has gone since it was listed. */
function contentOf(
  { lake }: Runtime,
  listed: BlobInfo,
  probe: SinkProbe
): Promise<Content | undefined> {
  const { path, size, metadata } = listed;
  return withMemory(async () => {
    if (metadata.digest === undefined) return { fault: 'Another program wrote it: no digest.' };
    refuseNewer(path, metadata.form);
    if (size > WORKER_LIMITS.maxOutputBytes)
      return { fault: 'It is larger than a payload can be.' };
    if (isSegment(path)) {
      return withSegment(lake, path, (segment) => contentOfSegment(segment, probe)).catch(
        (thrown) =>
          thrown instanceof DamagedSegment
            ? { fault: DAMAGED }
            : ifArchived(thrown) && { fault: ARCHIVED }
      );
    }
    const form = await formOf(path);
    await claim(form.workingBytes(size) + size);
    const blob = await lake.read(path).catch(ifArchived);
    if (blob === 'archived') return { fault: ARCHIVED };
    if (blob === undefined || blob.metadata.received !== metadata.received) return undefined;
    if (isEmptied(blob)) return { rows: 0, sum: 0 };
    const value = form.jsonOf(blob.bytes);
    if (value === undefined || digestOf(value) !== blob.metadata.digest) {
      return { fault: DAMAGED };
    }
    if (isManifest(blob)) return {};
    let rows = 0;
    let sum = 0;
    let ordinal = -1;
    let last: { ordinal: number; json: Uint8Array } | undefined;
    const { id = metadata.batch ?? '', received = '', digest } = metadata;
    // The first and the last record stand for the rest, at a cost that follows the blobs.
    for (const json of recordsIn(blob, value)) {
      ordinal++;
      if (json.length === 0) continue;
      last = { ordinal, json };
      if (rows++ === 0) probe.add({ id, path, received, digest, ...last });
      sum = withRow(sum, json, ordinal);
    }
    if (last && rows > 1) probe.add({ id, path, received, digest, ...last });
    return { rows, sum };
  });
}

function contentOfSegment({ path, bytes, metadata }: Segment, probe: SinkProbe): Content {
  const { digest = '' } = metadata;
  const events = eventsIn(bytes);
  for (const event of new Set([events[0], events.at(-1)])) {
    if (event) probe.add({ ...event, path, digest });
  }
  const sum = events.reduce((sum, { json, ordinal }) => withRow(sum, json, ordinal), 0);
  return { rows: events.length, sum };
}

function* recordsIn(
  blob: BlobInfo & { bytes: Uint8Array },
  value: Uint8Array
): Generator<Uint8Array> {
  if (!blob.path.endsWith('.ndjson')) return yield* documentsIn(blob, value);
  for (let offset = 0; offset < value.length; ) {
    for (const line of linesOf(value.subarray(offset), PIECE_RECORDS)) {
      offset += line.length + 1;
      yield line;
    }
  }
}
