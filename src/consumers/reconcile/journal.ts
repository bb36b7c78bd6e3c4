import { BlobArchived } from '../../lake/errors.ts';
import type { Lake, Page } from '../../lake/lake.ts';
import { DamagedRecord } from '../../lake/stored-format.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { readBatch } from '../../sources/batches/log.ts';
import { readManifest } from '../../sources/batches/manifest.ts';
import { newestVersion, readCommit } from '../../stream/commits.ts';
import type { JournalEvent } from '../../stream/event.ts';
import { auditFolder, deletedIn } from '../retention/audit.ts';
import { deliveryProgress } from '../sinks/progress.ts';
import type { Item } from './shapes.ts';

/** Blobs, with a segment counted as ten for its requests. */
const WORK_A_PAGE = 2000;
const WORK_OF_SEGMENT = 10;

type Entry = Item<'journal'>;
type Facts = Omit<Entry, 'segment' | 'pending' | 'dead'>;

/** The next events, each with the blobs that it vouches for and the state of its deliveries. */
export async function journalPage(
  runtime: Runtime,
  stream: Stream,
  from: string | undefined
): Promise<Page<Entry>> {
  const { lake } = runtime;
  const newest = await newestVersion(lake, stream);
  const sinks = await deliveryProgress(runtime, stream);
  const audit = await lake.list(auditFolder(stream, 'retention'), { limit: 1 });
  const hasAudit = audit.items.length > 0 || audit.cursor !== undefined;
  const items: Entry[] = [];
  let segment = Math.max(1, Number.parseInt(from ?? '', 10) || 1);
  for (let work = 0; segment <= newest && work < WORK_A_PAGE; segment++) {
    work += WORK_OF_SEGMENT;
    const events = (await readCommit(lake, stream, segment))?.events;
    if (events === undefined) {
      const fault = 'The journal lacks this segment.';
      items.push({
        segment,
        subject: `segment ${segment}`,
        fault,
        blobs: [],
        pending: [],
        dead: [],
      });
      continue;
    }
    const gone = hasAudit ? await deletedIn(lake, stream, segment) : [];
    const deleted = new Map(gone.map((blob) => [blob.path, blob]));
    for (const [index, event] of events.entries()) {
      const facts = await factsOf(lake, event);
      const blobs = facts.blobs.map((blob) => {
        const record = deleted.get(blob.path);
        const isDeleted = record && record.received === blob.received;
        return isDeleted ? { ...blob, rows: record.rows ?? blob.rows, isDeleted } : blob;
      });
      const where = (state: string): string[] =>
        sinks.filter(({ stateOf }) => stateOf(segment, index) === state).map(({ sink }) => sink);
      items.push({ ...facts, segment, blobs, pending: where('pending'), dead: where('dead') });
      work += 1 + blobs.length;
    }
  }
  return { items, cursor: segment <= newest ? String(segment) : undefined };
}

async function factsOf(lake: Lake, event: JournalEvent): Promise<Facts> {
  if (event.kind === 'payload.landed') {
    const { path, received, digest, events: rows } = event;
    return { subject: path, blobs: [{ path, received, digest, rows }] };
  }
  const subject = `${event.kind} ${event.subject}`;
  const { manifest: path, supersedes } = event.data as { manifest?: string; supersedes?: string[] };
  if (event.kind !== 'batch.done' || path === undefined) return { subject, supersedes, blobs: [] };
  const batch = await readBatch(lake, event.subject);
  // The check of `raw/` reports a damaged or archived manifest. The log then names the parts.
  const manifest = await readManifest(lake, path).catch((thrown) =>
    thrown instanceof DamagedRecord || thrown instanceof BlobArchived
      ? undefined
      : Promise.reject(thrown)
  );
  const parts = manifest?.parts ?? batch?.outputs.map((part) => ({ path: part })) ?? [];
  const received = batch?.received ?? manifest?.received;
  return {
    ...{ subject, supersedes, batch: event.subject },
    isSuperseded: batch?.supersededBy !== undefined,
    fault: batch ? undefined : 'The batch log lacks it.',
    blobs: [{ path }, ...parts.map((part) => ({ ...part, received }))],
  };
}
