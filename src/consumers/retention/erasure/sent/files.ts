// A batch's file is first read to its end, which tells whether it can be rewritten. Only a file that
// holds a subject is then read again, and written. Both go a stretch a step.

import { withClaim } from '../../../../base/memory.ts';
import { MIB } from '../../../../base/units.ts';
import { codingOfFile } from '../../../../formats/compression/layers.ts';
import { isOpaque } from '../../../../formats/content/archive.ts';
import {
  type Position,
  repeatedBytes,
  sourceAt,
  startOf,
} from '../../../../formats/content/open.ts';
import type { Ranges } from '../../../../formats/content/source.ts';
import { declaredCharset } from '../../../../formats/media-types.ts';
import { type FileContext, firstCheckpoint } from '../../../../formats/records/open.ts';
import type { Checkpoint } from '../../../../formats/records/reader.ts';
import type { Metadata } from '../../../../lake/lake.ts';
import { fileContext } from '../../../../pipeline/records.ts';
import { Seal } from '../../../../pipeline/redaction/index.ts';
import type { Rules } from '../../../../pipeline/steps.ts';
import { LandedFile } from '../../../../sources/batches/landed-file.ts';
import { readBatch } from '../../../../sources/batches/log.ts';
import { batchIdOf } from '../../../../sources/uploads/copy.ts';
import { parseUploadPath } from '../../../../sources/uploads/paths.ts';
import { archivedIn, IN_ARCHIVE } from './archives.ts';
import { forgetSamples } from './batches.ts';
import { removeExamined } from './bodies.ts';
import { FileEditor, headPiece, type Piece } from './file-editor.ts';
import { FileWriter, type Written } from './file-writer.ts';
import { type Matching, readingsOf, unlessUnreadable } from './matching.ts';
import { CLOSED, UNREADABLE } from './payload.ts';
import { progressOf, removeProgress } from './progress.ts';
import { Search, searchWhole } from './search.ts';
import {
  type Examine,
  type Finding,
  finderOf,
  IN_HEADER,
  type Item,
  isLater,
  isQuotedIn,
  left,
  mayBeQuotedIn,
  ONE_SHEET,
  type Task,
} from './task.ts';

const STEP = { bytes: 24 * MIB, rounds: 20_000 };
/** The file's range, a block on its way, and the reader's buffers. */
const WORKING_BYTES = 32 * MIB;

interface Reading {
  /** Which of the stream's readings takes the file. */
  readonly index: number;
  readonly checkpoint: Checkpoint;
  readonly others: number;
  readonly isChanged: boolean;
}

interface Searching {
  readonly position: Position;
  /** The end of the last chunk, in base64. */
  readonly last: string;
}

interface Verdict {
  readonly finding?: Finding | undefined;
  readonly index?: number | undefined;
}

/** Which file of an archive is next, and how far the look at it has come. */
interface Among {
  readonly next: number;
  readonly look?: Look | undefined;
  readonly stays?: Finding | undefined;
}

type Look =
  | { reading: Reading }
  | { searching: Searching | 'start' }
  | { among: Among }
  | { verdict: Verdict };

interface Opened {
  readonly task: Task;
  readonly file: Ranges & Pick<LandedFile, 'firstCheckpoint'>;
  readonly encoding?: string | undefined;
  readonly name: string;
  readonly contentType: string;
  readonly readings: readonly Rules[];
  readonly isRefused: boolean;
}

function withFile<Result>(
  task: Task,
  item: Item,
  work: (opened: Opened & { readonly file: LandedFile }) => Promise<Result>
): Promise<Result> {
  const { runtime } = task;
  return withClaim(Math.min(WORKING_BYTES, 8 * MIB + 8 * item.size), async () => {
    const file = await LandedFile.open(runtime, item.path, item.etag);
    try {
      const { name = item.path, content_type = item.contentType, batch = '' } = item.metadata;
      const logged = await readBatch(runtime.lake, batch);
      return await work({
        ...{ task, file, name: logged?.name ?? name },
        contentType: logged?.file?.contentType ?? content_type,
        encoding: file.blob.metadata.content_encoding,
        readings: await readingsOf(task, 'file'),
        isRefused: logged?.state === 'failed',
      });
    } finally {
      file.close();
    }
  });
}

const matchingOf = ({ readings, isRefused }: Opened, index: number): Matching => ({
  rules: readings[index] ?? (readings[0] as Rules),
  isRefused,
});

function startOfRows(opened: Opened, index: number): Promise<Checkpoint> {
  const { file, name, contentType } = opened;
  return file.firstCheckpoint({
    ...fileContext(matchingOf(opened, index).rules),
    name,
    contentType,
  });
}

/** Steps grow with what each must inflate again, as a batch's do. */
const budgetAt = (position: Position): number =>
  STEP.bytes * Math.min(1 + Math.floor((repeatedBytes(position) ?? 0) / (64 * MIB)), 8);

/** Undefined at the file's end. */
async function readStretch(
  { task, file }: Opened,
  from: Checkpoint,
  matching: Matching,
  take: (piece: Piece) => Promise<void> | void
): Promise<Checkpoint | undefined> {
  const editor = new FileEditor(task, file, from, matching);
  const { reader } = editor;
  const end = from.given + budgetAt(from.place);
  try {
    for (let round = 0; round < STEP.rounds && !reader.hasEnded && reader.given < end; round++) {
      const piece = await editor.next();
      if (piece) await take(piece);
    }
    return reader.hasEnded ? undefined : reader.checkpoint;
  } finally {
    reader.close();
  }
}

async function begin(opened: Opened): Promise<Look> {
  for (const index of opened.readings.keys()) {
    const checkpoint = await startOfRows(opened, index).catch(unlessUnreadable);
    const head = checkpoint && headPiece(opened.task, opened.file, checkpoint);
    const isChanged = (await head?.catch(unlessUnreadable))?.isChanged;
    if (checkpoint === undefined || isChanged === undefined) continue;
    return { reading: { index, checkpoint, others: 0, isChanged } };
  }
  return { searching: 'start' };
}

async function lookOn(opened: Opened, from: Look | undefined): Promise<Look> {
  let next = from ?? (await begin(opened));
  if ('reading' in next) next = await readOn(opened, next.reading);
  return 'searching' in next ? searchOn(opened, next.searching) : next;
}

/** Undefined unless it is an archive of several files. */
async function lookAmong(opened: Opened, from: Look | undefined): Promise<Look | undefined> {
  if (from && !('among' in from)) return undefined;
  const files = await archivedIn(opened.file, opened.name, opened.encoding);
  if (files.length === 0) return undefined;
  let { next, look, stays }: Among = from?.among ?? { next: 0 };
  let bytes = 0;
  for (const { name, size, use } of files.slice(next)) {
    if (bytes > STEP.bytes) return { among: { next, stays } };
    if (isQuotedIn(opened.task, name)) return { verdict: { finding: IN_ARCHIVE } };
    const looking = use((content) => {
      const file = Object.assign(content, {
        firstCheckpoint: (context: FileContext) => firstCheckpoint(content, context),
      });
      return lookOn({ ...opened, file, name, encoding: undefined }, look);
    });
    look = (await looking.catch(unlessUnreadable)) ?? { verdict: { finding: left(CLOSED) } };
    if (!('verdict' in look)) return { among: { next, look, stays } };
    const { finding } = look.verdict;
    if (finding && finding.outcome !== 'left') return { verdict: { finding: IN_ARCHIVE } };
    [next, look, stays, bytes] = [next + 1, undefined, stays ?? finding, bytes + size + MIB / 8];
  }
  return { verdict: { finding: stays } };
}

/** A workbook has more than the sheet that is read. */
async function isInWorkbook({ task, file, name, encoding }: Opened): Promise<boolean> {
  const coding = encoding ?? codingOfFile(name, await file.read(0, 16));
  const finder = { mayBeIn: (bytes: Uint8Array): boolean => isQuotedIn(task, bytes) };
  return (await searchWhole(finder, file, { coding })) === true;
}

const isSheet = (place: Position): boolean =>
  place.kind === 'nested' ? isSheet(place.inner) : place.kind === 'sheet';

async function readOn(opened: Opened, from: Reading): Promise<Look> {
  const { index } = from;
  let { others, isChanged } = from;
  const reading = readStretch(opened, from.checkpoint, matchingOf(opened, index), (piece) => {
    others += piece.kept;
    isChanged ||= piece.isChanged;
  });
  const result = await reading.then((checkpoint) => ({ checkpoint }), unlessUnreadable);
  if (result === undefined) {
    const finding: Finding = { outcome: 'removed', reason: UNREADABLE };
    return isChanged ? { verdict: { finding } } : { searching: 'start' };
  }
  const { checkpoint } = result;
  if (checkpoint) return { reading: { index, checkpoint, others, isChanged } };
  const { cursor } = from.checkpoint;
  // Without its header, no row could be read.
  if (
    !isChanged &&
    cursor.kind === 'csv' &&
    mayBeQuotedIn(opened.task, cursor.plan.header.join())
  ) {
    return { verdict: { finding: left(IN_HEADER) } };
  }
  const reason = isSheet(from.checkpoint.place) ? ONE_SHEET : undefined;
  if (reason) isChanged ||= await isInWorkbook(opened);
  const outcome = others > 0 ? 'rewritten' : 'removed';
  return { verdict: { index, finding: isChanged ? { outcome, others, reason } : undefined } };
}

async function searchOn(opened: Opened, from: Searching | 'start'): Promise<Look> {
  const { task, file, name, contentType, readings, encoding } = opened;
  const charset = declaredCharset(contentType) ?? readings[0]?.settings.charset;
  const search = new Search(
    finderOf(task),
    charset,
    Buffer.from(from === 'start' ? '' : from.last, 'base64')
  );
  const stretch = async (): Promise<Searching | 'end' | undefined> => {
    const start = from === 'start' ? await startOf(file, name, encoding) : from;
    if ('head' in start && isOpaque(start.head)) return undefined;
    const { position } = start;
    const source = sourceAt(file, position);
    try {
      for (let size = 0, round = 0; size < budgetAt(position) && round < STEP.rounds; round++) {
        const chunk = await source.next();
        if (chunk) search.add(chunk);
        if (chunk === undefined || search.isFound) return 'end';
        size += chunk.length;
      }
      return { position: source.position, last: search.last.toString('base64') };
    } finally {
      source.close?.();
    }
  };
  const searching = await stretch().catch(unlessUnreadable);
  if (typeof searching === 'object') return { searching };
  let isFound: boolean | 'unknown' = search.isFound;
  if (searching === undefined && !isFound) {
    const coding = encoding ?? codingOfFile(name, await file.read(0, 16));
    isFound = await searchWhole(finderOf(task), file, { coding, charset });
  }
  if (isFound === 'unknown') return { verdict: { finding: left(CLOSED) } };
  return { verdict: { finding: isFound ? { outcome: 'removed', reason: UNREADABLE } : undefined } };
}

async function verdictOn(task: Task, item: Item): Promise<Verdict | undefined> {
  const progress = await progressOf<Look & { isInDoubt: boolean }>(task, item, 'look');
  const { state } = progress;
  task.doubt.isRaised ||= !!state?.isInDoubt;
  if (state && 'verdict' in state) return state.verdict;
  const look = await withFile(
    task,
    item,
    async (opened) => (await lookAmong(opened, state)) ?? lookOn(opened, state)
  );
  const verdict = 'verdict' in look ? look.verdict : undefined;
  if (state || !verdict || verdict.finding)
    await progress.save({ ...look, isInDoubt: task.doubt.isRaised });
  return verdict;
}

export const examineFile: Examine = async (task, item) => {
  const { batch = '' } = item.metadata;
  if (isLater(task, item.modified)) {
    const { received = item.modified } = (await readBatch(task.runtime.lake, batch)) ?? {};
    if (isLater(task, received)) return undefined;
  }
  if (task.seal) {
    return item.metadata.sealed
      ? undefined
      : { outcome: 'rewritten', apply: () => seal(task, item) };
  }
  const verdict = await verdictOn(task, item);
  if (verdict === undefined) return 'unfinished';
  const { finding, index = 0 } = verdict;
  if (finding === undefined || finding.outcome === 'left') return finding;
  const apply = async (): Promise<boolean> => {
    if (!task.only) await forgetSamples(task, batch);
    if (finding.outcome === 'removed') return removeExamined(task, item);
    const isDone = await rewrite(task, item, index).catch(unlessUnreadable);
    // The settings have changed since it was read, so it is read again.
    if (isDone === undefined) await removeProgress(task);
    return isDone === true;
  };
  return { ...finding, apply };
};

/** A blob that its sender wrote. A new version would become a new batch, so none is written. */
export const examineDelivered: Examine = async (task, item) => {
  const { lake } = task.runtime;
  const verdict = task.seal ? {} : await verdictOn(task, item);
  if (verdict === undefined) return 'unfinished';
  const { finding } = verdict;
  const blob = finding && finding.outcome !== 'left' ? await lake.head(item.path) : undefined;
  if (blob === undefined) return finding?.outcome === 'left' ? finding : undefined;
  const batch = await readBatch(lake, parseUploadPath(item.path)?.id ?? batchIdOf(blob));
  if (batch === undefined || batch.awaitsFile) {
    return left('It has not been taken from its sender yet. Erase again when its batch is done.');
  }
  const reason = 'It was refused, and its sender must send the others again.';
  const lost = batch.received ? {} : { ...finding, reason };
  return { ...lost, outcome: 'removed', apply: () => removeExamined(task, item) };
};

interface Writing {
  readonly checkpoint: Checkpoint;
  readonly written: Written;
  readonly metadata: Metadata;
}

function metadataFor(task: Task, { metadata }: Item, { cursor, place }: Checkpoint): Metadata {
  const { content_encoding: _, ...others } = metadata;
  const isPacked = (place.kind === 'utf8' ? place.inner : place).kind !== 'plain';
  const table = cursor.kind === 'csv' ? cursor.plan : undefined;
  const type = table?.dialect.delimiter === '\t' ? 'text/tab-separated-values' : 'text/csv';
  return {
    ...others,
    erasure: task.erasure,
    rewritten_as: `${table ? type : 'application/x-ndjson'}; charset=utf-8`,
    ...(isPacked && { content_encoding: 'gzip' }),
    ...(table && !table.isExcerpt && { added_lines: '1' }),
  };
}

async function rewrite(task: Task, item: Item, index: number): Promise<boolean> {
  const { runtime } = task;
  const progress = await progressOf<Writing>(task, item, 'write');
  const { state } = progress;
  return withFile(task, item, async (opened) => {
    const from = state?.checkpoint ?? (await startOfRows(opened, index));
    const metadata = state?.metadata ?? metadataFor(task, item, from);
    const options = { seal: Seal.on(runtime, metadata), isGzip: 'content_encoding' in metadata };
    const writer = new FileWriter(runtime.lake, item, options, state?.written);
    if (!state) await writer.add((await headPiece(task, opened.file, from)).bytes());
    const matching = matchingOf(opened, index);
    const checkpoint = await readStretch(opened, from, matching, (it) => writer.add(it.bytes()));
    if (checkpoint) {
      await progress.save({ checkpoint, written: await writer.pause(), metadata });
      return false;
    }
    const isDone = await writer.commit(metadata);
    await progress.remove();
    return isDone;
  });
}

/** The bytes stay as they were sent. */
async function seal(task: Task, item: Item): Promise<boolean> {
  const progress = await progressOf<Written>(task, item, 'seal');
  return withFile(task, item, async ({ file }) => {
    const options = { seal: task.seal, isGzip: false };
    const writer = new FileWriter(task.runtime.lake, item, options, progress.state);
    const start = progress.state?.size ?? 0;
    const end = Math.min(start + 2 * STEP.bytes, file.size);
    for (let at = start; at < end; at += MIB) await writer.add(await file.read(at, MIB));
    if (end < file.size) {
      await progress.save(await writer.pause());
      return false;
    }
    await forgetSamples(task, item.metadata.batch);
    const isDone = await writer.commit({ ...item.metadata, erasure: task.erasure });
    await progress.remove();
    return isDone;
  });
}
