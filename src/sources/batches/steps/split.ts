import { hasCode, LakegateError } from '../../../base/errors/error.ts';
import { MIB } from '../../../base/units.ts';
import { isClutter, type ZipEntry } from '../../../formats/compression/zip.ts';
import { archiveOf, type Position, sourceAt, startWithin } from '../../../formats/content/open.ts';
import { startOfEntry } from '../../../formats/content/zip.ts';
import { sha256 } from '../../../lake/digest.ts';
import { redactorOf, Seal } from '../../../pipeline/redaction/index.ts';
import { BLOCK_BYTES } from '../../uploads/blocks.ts';
import { KeptFile } from '../../uploads/kept.ts';
import { fittingName } from '../../uploads/paths.ts';
import { withOutcomes } from '../archive.ts';
import { type ArchivedFile, failureOf, isAtRest, newBatchId } from '../batch.ts';
import { deliveryIn, receiveBatch } from '../intake.ts';
import { LandedFile } from '../landed-file.ts';
import { lastAttemptOf, readBatch } from '../log.ts';
import type { Extraction, Splitting } from '../record.ts';
import { replayBatch } from '../rejected/replay.ts';
import {
  type Change,
  failed,
  hasLapsed,
  maxContentBytesOf,
  openCheckpoint,
  readingSettings,
  type Step,
  sealCheckpoint,
} from './work.ts';

/** One request shows the batches of them all. */
const MAX_ARCHIVED_FILES = 200;
const LISTED_CLUTTER = 200;
const STEP = { files: 20, bytes: 64 * MIB };

const isWanted = ({ name, size }: ZipEntry): boolean => size > 0 && !isClutter(name);

const listed = ({ batch }: Step, file: LandedFile): ReturnType<typeof archiveOf> =>
  archiveOf(file, batch.name, file.blob.metadata.content_encoding);

/** Refuses an archive whole, before any of its files has a batch, or else sets out to split it. */
export async function beginSplit(step: Step, file: LandedFile): Promise<Change> {
  const { runtime, batch } = step;
  const { entries } = await listed(step, file);
  const wanted = entries.filter(isWanted);
  const maxBytes = maxContentBytesOf(readingSettings(runtime, batch.stream), file.size);
  if (batch.archive) {
    const message = 'This zip archive of several files lies inside another. Send it by itself.';
    throw new LakegateError('unsupported_compression', message);
  }
  if (batch.corrects) {
    const message = 'corrects: The zip archive holds several files. Send the correction by itself.';
    throw new LakegateError('invalid_request', message);
  }
  if (wanted.length === 0)
    throw new LakegateError('empty_body', 'All files of the zip archive are empty.');
  if (wanted.length > MAX_ARCHIVED_FILES) {
    const message = `The zip archive holds more than ${MAX_ARCHIVED_FILES} files. Split it.`;
    throw new LakegateError('payload_too_large', message);
  }
  if (wanted.reduce((bytes, { size }) => bytes + size, 0) > maxBytes) {
    const message = `The files of the zip archive come to more than ${maxBytes} bytes. Split it, or raise maxContentBytes.`;
    throw new LakegateError('payload_too_large', message);
  }
  const skipped = entries.filter((entry) => !isWanted(entry) && !/[/\\]$/.test(entry.name));
  return {
    files: wanted.map(({ name }) => ({ name: fittingName(name), state: 'received' })),
    skipped: skipped.slice(0, LISTED_CLUTTER).map(({ name }) => fittingName(name)),
    work: { phase: 'split', etag: file.blob.etag, taken: 0 },
  };
}

/** Copies the next files out and starts their batches, and then waits for those. */
export async function split(step: Step, work: Splitting): Promise<Change | undefined> {
  const { runtime, batch } = step;
  const files = [...(batch.files ?? [])];
  if (work.taken === files.length) return conclude(step, files);
  const file = await LandedFile.open(runtime, batch.file.path, work.etag);
  try {
    const { position, entries } = await listed(step, file);
    const wanted = entries.filter(isWanted);
    let { taken, extraction } = work;
    if (extraction && hasLapsed(extraction, runtime.now())) extraction = undefined;
    // Under other compression, each file is reached from the archive's start.
    const end = Math.min(taken + (position.kind === 'plain' ? STEP.files : 1), files.length);
    for (let bytes = 0; taken < end && bytes < STEP.bytes; ) {
      const entry = wanted[taken] as ZipEntry;
      const start = (): Promise<Position> =>
        startWithin(file, position, (zip) => startOfEntry(zip, entry));
      const name = fittingName(entry.name);
      try {
        // By the archive's file, so that a replay of it meets the same batches.
        const id = newBatchId(new Date(batch.received), sha256(`${batch.file.path}\n${taken}`));
        extraction = await extract(step, file, { id, name, start }, extraction);
        if (extraction) break;
        files[taken] = { name, batch: id, state: 'received' };
      } catch (error) {
        if (!hasCode(error, 'invalid_compression', 'payload_too_large')) throw error;
        files[taken] = { name, state: 'failed', error: failureOf(error) };
        extraction = undefined;
      }
      bytes += Math.max(entry.size, entry.storedSize);
      taken++;
    }
    const progress = Math.floor((1000 * taken) / files.length) / 1000;
    return { files, progress, work: { ...work, taken, extraction } };
  } finally {
    file.close();
  }
}

/** Gives how far it has come, or nothing once the file has its batch. */
async function extract(
  { runtime, batch }: Step,
  archive: LandedFile,
  { id, name, start }: { id: string; name: string; start(): Promise<Position> },
  earlier: Extraction | undefined
): Promise<Extraction | undefined> {
  const known = await lastAttemptOf(runtime.lake, id);
  if (known) {
    if (batch.replayOf && known.state === 'failed' && known.error?.code !== 'batch_discarded') {
      await replayBatch(runtime, known, batch.sender);
    } else if (!isAtRest(known)) await runtime.resumeJob('batch', known.id);
    return undefined;
  }
  const metadata = earlier?.seal ?? redactorOf(runtime, batch.stream)?.seal.metadata ?? {};
  const seal = Seal.on(runtime, metadata);
  const kept = new KeptFile(runtime, deliveryIn({ ...batch, id, name, archive: batch.id }), seal);
  const from = earlier
    ? openCheckpoint(earlier.place, seal)
    : { position: await start(), held: '' };
  const source = sourceAt(archive, from.position);
  const blocks = [...(earlier?.blocks ?? [])];
  let size = earlier?.size ?? 0;
  let pieces: Uint8Array[] = [Buffer.from(from.held, 'base64')];
  try {
    const [firstSize, firstOffset] = [size, source.offset];
    for (let held = 0, isLast = false; !isLast; ) {
      const chunk = await source.next();
      if (chunk) pieces.push(new Uint8Array(chunk));
      held += chunk?.length ?? 0;
      isLast = chunk === undefined;
      const isFull = Math.max(size + held - firstSize, source.offset - firstOffset) >= STEP.bytes;
      if (held < BLOCK_BYTES && !isLast && !isFull) continue;
      const bytes = Buffer.concat(pieces);
      const length = await kept.stageFrames(blocks, bytes, size, isLast);
      const rest = bytes.subarray(length);
      [pieces, held, size] = [[rest], rest.length, size + length];
      if (isLast || !isFull) continue;
      const place = sealCheckpoint(
        { position: source.position, held: rest.toString('base64') },
        seal
      );
      return {
        began: earlier?.began ?? runtime.now().toISOString(),
        seal: metadata,
        place,
        blocks,
        size,
      };
    }
  } finally {
    source.close?.();
  }
  const stored = await kept.commit(blocks, { size, contentType: batch.file.contentType });
  await receiveBatch(runtime, { ...kept.delivery, ...stored, received: batch.received });
  return undefined;
}

/** Undefined while a file is still being read. A held one waits for a person, and not the archive. */
async function conclude(
  { runtime, batch }: Step,
  started: readonly ArchivedFile[]
): Promise<Change | undefined> {
  // Mostly the last to end, which spares a look at all the others.
  if (!(await withOutcomes(runtime.lake, started.slice(-1))).every(isAtRest)) return undefined;
  const files = await withOutcomes(runtime.lake, started);
  if (!files.every(isAtRest)) return undefined;
  // The copy of a file that repeats an erased one is gone, and the archive holds the same.
  for (const { duplicateOf } of files) {
    if (!duplicateOf || !(await readBatch(runtime.lake, duplicateOf))?.erased) continue;
    await runtime.lake.remove(batch.file.path);
    break;
  }
  const count = files.filter(({ state }) => state === 'failed').length;
  const finished = runtime.now().toISOString();
  if (count === 0) return { files, state: 'done', finished, progress: undefined };
  const message = `${count} of the ${files.length} files in the zip archive failed. The others are not affected.`;
  return { files, ...failed(runtime, new LakegateError('archive_incomplete', message)) };
}
