import { hasCode } from '../../../base/errors/error.ts';
import { MIB } from '../../../base/units.ts';
import type { Contract } from '../../../contracts/contract.ts';
import { redactorOf } from '../../../pipeline/redaction/index.ts';
import { Sampler } from '../corrections/sample.ts';
import { Feed } from '../readers/feed.ts';
import { RejectedWriter } from '../rejected/files.ts';
import { ReplayedRows } from '../rejected/replayed-rows.ts';
import { LandedFile } from '../source/landed-file.ts';
import { restored, stored } from './checkpoint.ts';
import { failed } from './fail.ts';
import { PARTS_A_STEP, PartWriter } from './part-writer.ts';
import { Sieve } from './sieve.ts';
import { pastThreshold } from './threshold.ts';
import {
  type Change,
  hasLapsed,
  type Reading,
  readingSettings,
  type Step,
  sensitiveFieldsOf,
} from './work.ts';

/** A step ends at the first of these. They are counted and never timed, so each run cuts alike. */
const STEP = { parts: PARTS_A_STEP, rows: 2_000_000, bytes: 32 * MIB, rounds: 20_000 };
const START_OVER: Change = { work: undefined };

/** Turns the next stretch of the file into staged parts and rejected rows. */
export async function read(step: Step, work: Reading): Promise<Change> {
  const { runtime, batch } = step;
  const { settings, began } = work;
  const contract = await contractOf(step, work);
  const isAsBegun = work.sensitive === sensitiveFieldsOf(runtime, batch.stream);
  if (contract === 'gone' || !isAsBegun || hasLapsed(work, runtime.now())) return START_OVER;

  const redactor = redactorOf(runtime, batch.stream);
  const file = await LandedFile.open(runtime, batch.file.path, work.etag);
  const maxBytes = settings.maxContentBytes ?? usualMaxBytes(file.size);
  const feed = new Feed(file, restored(work.checkpoint, redactor), maxBytes);
  const sieve = new Sieve(settings, redactor, contract);
  const parts = new PartWriter(runtime.lake, batch, work.parts);
  const rejects = new RejectedWriter(runtime.lake, batch);
  const replayed = batch.onlyRejected && new ReplayedRows(runtime.lake, batch.onlyRejected);
  const rows = { ...batch.rows };
  const sampler = replayed ? undefined : new Sampler(batch.sample, feed.cursor);

  const hasEnded = (): boolean => feed.hasEnded || !!replayed?.endBefore(feed.cursor.line);
  const from = { given: feed.given, offset: feed.source.offset, line: feed.cursor.line };
  const isFull = (): boolean =>
    rejects.isFull ||
    parts.parts.length - work.parts.length >= STEP.parts ||
    feed.cursor.line - from.line >= STEP.rows ||
    Math.max(feed.given - from.given, feed.source.offset - from.offset) >= STEP.bytes;
  for (let round = 0; round < STEP.rounds && !hasEnded() && !isFull(); round++) {
    const next = await feed.next();
    if (next === undefined) continue;
    const piece = await sieve.sift(replayed ? await replayed.among(next) : next);
    rows.accepted += piece.lines.length;
    rows.rejected += piece.rejected.length;
    rejects.add(piece.rejected);
    sampler?.add(piece);
    await parts.add(piece);
  }
  file.close();
  rows.read = rows.accepted + rows.rejected;

  const counted: Change = {
    rows,
    sample: sampler?.sample,
    observed: (batch.observed ?? 0) + sieve.observed || undefined,
    rejectedFiles: await rejects.flush(),
    progress: Math.floor((1000 * feed.source.offset) / file.size) / 1000,
  };
  // A replay publishes whatever it can: its rows are the bad ones.
  const excess = !replayed && pastThreshold(settings.maxRejected, rows, hasEnded());
  if (excess) return { ...counted, ...failed(runtime, excess) };
  await parts.end();
  if (hasEnded()) return { ...counted, work: { phase: 'settle', began, parts: parts.parts } };
  const checkpoint = stored(feed.checkpoint, redactor);
  return { ...counted, work: { ...work, checkpoint, parts: parts.parts } };
}

/** The version that the batch began with. A deployment or a deletion may have taken it away. */
async function contractOf(
  { runtime, batch, background }: Step,
  { settings }: Reading
): Promise<Contract | 'gone' | undefined> {
  const pinned = batch.contract;
  if (pinned === undefined) return undefined;
  const now = readingSettings(runtime, batch.stream).contract;
  if (JSON.stringify(now) !== JSON.stringify(settings.contract)) return 'gone';
  try {
    return await runtime.contracts.of(batch.stream, now, { pinned, background });
  } catch (error) {
    if (hasCode(error, 'unknown_contract_version')) return 'gone';
    throw error;
  }
}

/** Real files pack up to about 100 to 1. A file made to exhaust its reader packs 1,000 to 1. */
function usualMaxBytes(fileSize: number): number {
  return Math.min(Math.max(250 * fileSize, 256 * MIB), 16 * 1024 * MIB);
}
