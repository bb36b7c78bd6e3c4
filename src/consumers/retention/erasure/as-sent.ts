// The phases for what is kept as it was sent. A step examines a page of a folder, and the record names
// what it has found. Only the steps after that change those blobs.

import pMap from 'p-map';
import { hasCode } from '../../../base/errors/error.ts';
import { withMemory } from '../../../base/memory.ts';
import { MIB } from '../../../base/units.ts';
import { sha256 } from '../../../lake/digest.ts';
import { BlobArchived } from '../../../lake/errors.ts';
import type { Page } from '../../../lake/lake.ts';
import { nextBlobs } from '../../../lake/pages.ts';
import { redactorOf } from '../../../pipeline/redaction/index.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { AT_ONCE } from '../blobs.ts';
import { editOf } from './edit.ts';
import { type Change, type ErasureRecord, noted, type Phase } from './record.ts';
import { lastEventTime } from './scope.ts';
import { isBatchAtWork } from './sent/batches.ts';
import { inLanding, inLog, inQuarantine, inSpool, type Place } from './sent/places.ts';
import { removeProgress } from './sent/progress.ts';
import { type Finding, type Item, left, mayBeQuotedIn, type Task } from './sent/task.ts';

const BYTES_A_STEP = 16 * MIB;
const MAX_WARNINGS = 100;

type Examined = Finding | 'unfinished' | undefined;

async function taskOf(runtime: Runtime, record: ErasureRecord): Promise<Task> {
  const { stream, erasure, fields: pointers = [], redacts } = record;
  const seal = redacts ? redactorOf(runtime, stream)?.seal : undefined;
  const edit = await editOf(runtime, record);
  return {
    runtime,
    stream,
    erasure,
    edit,
    pointers,
    seal,
    only: record.cleans,
    doubt: { isRaised: false },
    upTo: lastEventTime(record),
  };
}

function phaseOf(
  placesOf: (task: Task) => readonly Place[],
  next: ErasureRecord['phase'],
  { waitsForBatches = false } = {}
): Phase {
  return async (runtime, record) => {
    const { stage, pending = [] } = record.place;
    const task = await taskOf(runtime, record);
    if (record.redacts && !task.seal) return { phase: next };
    if (stage === undefined && waitsForBatches && !record.dryRun && (await isBatchAtWork(task))) {
      return undefined;
    }
    const place = placesOf(task)[stage ?? 0];
    if (place)
      return pending.length > 0 ? changeSome(task, place, record) : lookOn(task, place, record);
    await removeProgress(task);
    return { phase: next };
  };
}

export const eraseInSpool = phaseOf(inSpool, 'quarantine');
export const eraseInQuarantine = phaseOf(inQuarantine, 'landing');
export const eraseInLanding = phaseOf(inLanding, 'samples', { waitsForBatches: true });
/** A batch that read a file before it was rewritten may yet reject rows, or be held. */
export const eraseInSamples = phaseOf(inLog, 'replays', { waitsForBatches: true });

async function examined(task: Task, { examine }: Place, item: Item): Promise<Examined> {
  try {
    return await examine(task, item);
  } catch (thrown) {
    if (hasCode(thrown, 'landed_file_changed')) return 'unfinished';
    if (thrown instanceof BlobArchived)
      return left('It is archived. Rehydrate it, and erase again.');
    if (!item.metadata.sealed || !hasCode(thrown, 'cannot_unseal', 'not_configured')) throw thrown;
    return left('No secret that is set unseals it. Set its secret and erase again, or delete it.');
  }
}

const limitOf = ({ isLong }: Place): { concurrency: number } =>
  isLong ? { concurrency: 1 } : AT_ONCE;

async function lookOn(task: Task, place: Place, record: ErasureRecord): Promise<Change> {
  const { stage = 0, page } = record.place;
  const isRead = (item: Item): boolean => place.isRead?.(item) ?? true;
  // A file may be packed, and each costs a few requests.
  const cost = ({ size }: Item): number => (place.isLong ? 16 * size + MIB / 8 : size);
  const list = (cursor: string | undefined): Promise<Page<Item>> => place.list(cursor);
  const listed = await nextBlobs(list, page, BYTES_A_STEP, (it) => (isRead(it) ? cost(it) : 0));
  const items = listed.items.filter(isRead);
  const doubted = new Set<string>();
  // Without `apply`, which holds the blob's bytes.
  const facts = async (item: Item): Promise<Examined> => {
    const doubt = { isRaised: false };
    const found = await withMemory(() => examined({ ...task, doubt }, place, item));
    if (doubt.isRaised && (found as Finding | undefined)?.outcome !== 'removed')
      doubted.add(item.path);
    return typeof found === 'object' ? { ...found, apply: undefined } : found;
  };
  const findings = await pMap(items, facts, limitOf(place));
  if (findings.includes('unfinished')) return { place: { stage, page } };
  const found = items.flatMap(({ path }, at) => {
    const finding = findings[at] as Finding | undefined;
    return finding ? { ...finding, path, shown: shownPath(task, path) } : [];
  });
  const shownWith = (outcome: Finding['outcome']): string[] =>
    found.flatMap((each) => (each.outcome === outcome ? each.shown : []));
  const step = { rewritten: shownWith('rewritten'), removed: shownWith('removed') };
  const doubts = items.flatMap(({ path }) => (doubted.has(path) ? doubtOf(task, path) : []));
  const warnings = new Set([...(record.warnings ?? []), ...found.flatMap(warningOf), ...doubts]);
  const pending = found.flatMap(({ outcome, path }) => (outcome === 'left' ? [] : path));
  const onward = listed.cursor ? { stage, page: listed.cursor } : { stage: stage + 1 };
  return {
    ...noted(record, { scanned: items.length, ...step }),
    ...(warnings.size > 0 && { warnings: [...warnings].slice(0, MAX_WARNINGS) }),
    place: record.dryRun || pending.length === 0 ? onward : { stage, page: listed.cursor, pending },
  };
}

async function changeSome(task: Task, place: Place, record: ErasureRecord): Promise<Change> {
  const { stage = 0, page, pending = [] } = record.place;
  const isChanged = async (path: string): Promise<boolean> => {
    const item = await place.head(path);
    const finding = item && (await examined(task, place, item));
    return finding !== 'unfinished' && ((await finding?.apply?.()) ?? true);
  };
  const now = place.isLong ? pending.slice(0, 1) : pending;
  const done = await pMap(now, (path) => withMemory(() => isChanged(path)), limitOf(place));
  const rest = pending.filter((_, at) => !done[at]);
  if (rest.length > 0) return { place: { stage, page, pending: rest } };
  return { place: page ? { stage, page } : { stage: stage + 1 } };
}

/** A name is made of an id or a file's name, which can be a subject's value. */
function shownPath(task: Task, path: string): string {
  const folder = path.slice(0, path.lastIndexOf('/') + 1);
  const name = path.slice(folder.length);
  if (!mayBeQuotedIn(task, name.replaceAll('~', '%'))) return path;
  return `${folder}(name withheld, ${sha256(task.erasure + name).slice(0, 4)})`;
}

function doubtOf(task: Task, path: string): string {
  const stream = path.startsWith('quarantine/')
    ? path.split('/').slice(1, 3).join('/')
    : task.stream;
  return (
    `${shownPath(task, path)} keeps text that resembles a subject's, and may be someone else's. ` +
    `If it is the subject's, erase again by an address in it, or erase its payload or batch whole: lakegate erase ${stream} ID`
  );
}

function warningOf({ outcome, others, reason, shown }: Finding & { shown: string }): string[] {
  if (outcome === 'left') return [`${shown} stays as it is. ${reason}`];
  if (reason === undefined) return [];
  if (outcome === 'rewritten') return [`${shown} is rewritten. ${reason}`];
  const lost = others ? `, with ${others} ${others === 1 ? 'record' : 'records'} of others` : '';
  return [`${shown} goes whole${lost}. ${reason}`];
}
