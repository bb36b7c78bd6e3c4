import { hasCode } from '../../../base/errors/error.ts';
import { MIB } from '../../../base/units.ts';
import type { Contract } from '../../../contracts/contract.ts';
import { repeatedBytes } from '../../../formats/content/open.ts';
import { RecordReader } from '../../../formats/records/reader.ts';
import { Caller } from '../../../operations/access/caller.ts';
import { schemaFinderOf } from '../../../operations/access/schemas.ts';
import { processWindow } from '../../../pipeline/records.ts';
import { fileRules } from '../../../pipeline/steps.ts';
import { Sampler } from '../corrections/sample.ts';
import { LandedFile } from '../landed-file.ts';
import type { Reading } from '../record.ts';
import { RejectedWriter } from '../rejected/files.ts';
import { ReplayedRows } from '../rejected/replayed-rows.ts';
import { PARTS_A_STEP, PartWriter } from './part-writer.ts';
import { pastThreshold } from './threshold.ts';
import {
  type Change,
  failed,
  hasLapsed,
  maxContentBytesOf,
  openCheckpoint,
  readingSettings,
  type Step,
  sealCheckpoint,
  sensitiveFieldsOf,
  stepScale,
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

  const rules = await fileRules(runtime, batch.stream, settings, contract);
  const file = await LandedFile.open(runtime, batch.file.path, work.etag);
  const maxBytes = maxContentBytesOf(settings, file.size);
  // A file has no more right to a schema than a key for its stream alone.
  const caller = new Caller(batch.sender, ['write'], [batch.stream]);
  const findSchema = schemaFinderOf({ services: runtime, caller });
  const from = openCheckpoint(work.checkpoint, rules.redactor?.seal);
  const reader = new RecordReader(file, from, { maxBytes, findSchema });
  const parts = new PartWriter(runtime.lake, batch, work.parts);
  const rejects = new RejectedWriter(runtime.lake, batch);
  const replayed = batch.onlyRejected && new ReplayedRows(runtime.lake, batch.onlyRejected);
  const rows = { ...batch.rows };
  const sampler = replayed ? undefined : new Sampler(batch.sample, reader.cursor);

  const hasEnded = (): boolean => reader.hasEnded || !!replayed?.endBefore(reader.cursor.line);
  const [scale, firstOffset] = [stepScale(work), reader.source.offset];
  const isFull = (): boolean =>
    rejects.isFull ||
    parts.parts.length - work.parts.length >= scale * STEP.parts ||
    reader.cursor.line - from.cursor.line >= scale * STEP.rows ||
    Math.max(reader.given - from.given, reader.source.offset - firstOffset) >= scale * STEP.bytes;
  let observed = batch.observed ?? 0;
  try {
    for (let round = 0; round < STEP.rounds && !hasEnded() && !isFull(); round++) {
      const window = await reader.next();
      if (window === undefined) continue;
      const chunk = await processWindow(replayed ? await replayed.among(window) : window, rules);
      rows.accepted += chunk.lines.length;
      rows.rejected += chunk.rejected.length;
      if (chunk.suppressed) rows.suppressed = (rows.suppressed ?? 0) + chunk.suppressed;
      if (contract?.mode === 'observe') observed += chunk.failures.length;
      rejects.add(chunk.rejected);
      sampler?.add(chunk);
      await parts.add(chunk);
    }
  } finally {
    reader.close();
  }
  file.close();
  rows.read = rows.accepted + rows.rejected + (rows.suppressed ?? 0);

  const counted: Change = {
    rows,
    sample: sampler?.sample,
    observed: observed || undefined,
    rejectedFiles: await rejects.flush(),
    progress: Math.floor((1000 * reader.source.offset) / file.size) / 1000,
  };
  // A replay publishes whatever it can: its rows are the bad ones.
  const excess = !replayed && pastThreshold(settings.maxRejected, rows, hasEnded());
  if (excess) return { ...counted, ...failed(runtime, excess) };
  await parts.end();
  if (hasEnded()) return { ...counted, work: { phase: 'settle', began, parts: parts.parts } };
  const { checkpoint } = reader;
  const next = {
    checkpoint: sealCheckpoint(checkpoint, rules.redactor?.seal),
    repeated: repeatedBytes(checkpoint.place),
    parts: parts.parts,
  };
  return { ...counted, work: { ...work, ...next } };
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
