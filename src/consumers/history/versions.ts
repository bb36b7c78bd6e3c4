import pMap from 'p-map';
import { LakegateError } from '../../base/errors/error.ts';
import { claim, withMemory } from '../../base/memory.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import { eachChild, endOfValue, kindAt, textOf } from '../../canonical/walk.ts';
import { BlobArchived, ifArchived } from '../../lake/errors.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { keyFields } from '../../pipeline/key.ts';
import { partPath, readManifest } from '../../sources/batches/manifest.ts';
import { requireCommit } from '../../stream/commits.ts';
import type { JournalEvent } from '../../stream/event.ts';
import { isSegment } from '../../stream/events/paths.ts';
import { idsIn, indexOf } from '../../stream/events/segment.ts';
import type { HistoryPage, Version } from '../diff/answers.ts';
import { DamagedSegment, type Segment, withSegment } from '../records/segments.ts';
import { currentOf } from './current.ts';
import { byArrival, type Entry, entityOf, entryOf } from './entry.ts';
import { type HistoryIndex, type Run, withIndex } from './store.ts';
import { type HistoryRuntime, stateFor, updateHistory } from './update.ts';

const MAX_SIGHTINGS = 200_000;
const BYTES_A_SIGHTING = 250;

export async function historyOf(
  runtime: HistoryRuntime,
  stream: Stream,
  { key, cursor = 0, limit }: { key: string; cursor?: number | undefined; limit: number }
): Promise<HistoryPage> {
  const { lake, config, journal } = runtime;
  const settings = settingsOf(config, stream);
  const fields = keyFields(settings);
  if (fields.length === 0) {
    throw new LakegateError('no_record_key', `Give ${stream} a \`key\` setting to keep history.`);
  }
  const entity = entityOf(stream, keyText(key, fields));
  const { version, isComplete } = await journal.flush(stream);
  const complete = (await updateHistory(runtime, stream, version)) && isComplete;

  return withMemory(async () => {
    const seen = await withIndex(lake, stream, (index) =>
      sightingsOf(index, stateFor(index.state, settings).runs, entity)
    );
    const folded = fold(seen.sort(byArrival), await currentOf(lake, stream, seen));
    const page = folded.slice(cursor, cursor + limit);
    const versions = await pMap(page, (each) => described(lake, stream, each), { concurrency: 6 });
    const next = cursor + limit;
    return { versions, cursor: next < folded.length ? String(next) : null, complete };
  });
}

async function sightingsOf(
  index: HistoryIndex,
  runs: readonly Run[],
  entity: string
): Promise<Entry[]> {
  const entries: Entry[] = [];
  const add = async (run: Run): Promise<void> => {
    const lines = await index.linesOf(run, entity);
    if (entries.length + lines.length > MAX_SIGHTINGS) {
      throw new LakegateError('diff_too_large', `Over ${MAX_SIGHTINGS} records have this key.`);
    }
    for (const line of lines) entries.push(entryOf(line));
    await claim(lines.length * BYTES_A_SIGHTING);
  };
  await pMap(runs, add, { concurrency: 4 });
  return entries;
}

type Folded = Entry & { repeats: number; current: boolean };

function fold(entries: readonly Entry[], current: Entry | undefined): Folded[] {
  const folded: Folded[] = [];
  for (const entry of entries) {
    const last = folded.at(-1);
    if (last?.value === entry.value) last.repeats++;
    else folded.push(Object.assign(entry, { repeats: 0, current: false }));
    if (entry === current) (folded.at(-1) as Folded).current = true;
  }
  return folded;
}

async function described(lake: Lake, stream: Stream, entry: Folded): Promise<Version> {
  const [segment, index, part, row] = entry.position;
  const event = (await requireCommit(lake, stream, segment)).events[index] as JournalEvent;
  const { repeats, current, kind } = entry;
  const time = new Date(entry.time).toISOString();
  const facts = { ordinal: row, time, repeats, deleted: kind === 'delete', current };
  if (event.kind === 'payload.landed') {
    const { path, id, digest } = event;
    if (isSegment(path)) return { path, id, digest, ...(await eventAt(lake, path, row)), ...facts };
    return { path, id, digest, line: path.endsWith('.ndjson') ? row + 1 : undefined, ...facts };
  }
  const id = event.subject;
  const manifest = await readManifest(lake, event.data.manifest as string).catch(ifArchived);
  const digest = manifest === 'archived' ? undefined : manifest?.parts[part]?.digest;
  return {
    path: partPath({ stream, id }, part),
    id,
    digest: digest ?? null,
    line: row + 1,
    ...facts,
  };
}

type EventFacts = Pick<Version, 'id' | 'digest' | 'line'>;

/** Undefined once the segment cannot tell. */
function eventAt(lake: Lake, path: string, ordinal: number): Promise<EventFacts | undefined> {
  const find = ({ bytes, metadata: { digest } }: Segment): EventFacts | undefined => {
    const ids = idsIn(indexOf(bytes)).slice(0, ordinal + 1);
    const id = ids[ordinal];
    return id === undefined
      ? undefined
      : { id, digest: digest ?? null, line: ids.filter(Boolean).length };
  };
  return withMemory(() => withSegment(lake, path, find)).catch((thrown) => {
    if (thrown instanceof DamagedSegment || thrown instanceof BlobArchived) return undefined;
    throw thrown;
  });
}

/** As `keyReader` writes it. Several fields come as a JSON array, in any spelling. */
export function keyText(key: string, fields: readonly string[]): string {
  if (fields.length === 1) return key;
  const texts: string[] = [];
  try {
    const json = canonicalizeRecord(key);
    if (kindAt(json) === 'array') {
      eachChild(json, 0, (start) => {
        const end = endOfValue(json, start);
        texts.push(textOf(json.subarray(start, end)));
        return end;
      });
    }
  } catch (thrown) {
    if (!(thrown instanceof LakegateError)) throw thrown;
  }
  if (texts.length === fields.length) return JSON.stringify(texts);
  throw new LakegateError('invalid_request', `key: Give a JSON array of ${fields.join(', ')}.`);
}
