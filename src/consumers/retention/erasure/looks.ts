// The phases of an erasure that edits records. One pass through them is a look. What could land a
// record again comes before `raw/`, and what is made from `raw/` comes after it.

import { LakegateError } from '../../../base/errors/error.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { keyReader } from '../../../pipeline/key.ts';
import { replaysUnderWay } from '../../../pipeline/replay-marks.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { isAtRest } from '../../../sources/batches/batch.ts';
import { OPEN, readBatch } from '../../../sources/batches/log.ts';
import { removeSpillsOf } from '../../diff/rows/spill.ts';
import { forgetKeys } from '../../history/keys.ts';
import { blobsUnder } from '../blobs.ts';
import { suppressSubjects } from '../suppression/phase.ts';
import { unredactedMark } from '../unredacted.ts';
import { eraseInLanding, eraseInQuarantine, eraseInSamples, eraseInSpool } from './as-sent.ts';
import { forgetInDiffs } from './copies.ts';
import { editOf } from './edit.ts';
import { scanRaw } from './raw.ts';
import type { ErasureRecord, Phase, Phases } from './record.ts';
import { keepKeys, type Scan } from './scan.ts';
import { scanSinks } from './sink-rows.ts';
import { isUpgrading } from './table.ts';
import { scanTable } from './table-rows.ts';
import { readWork, removeWork } from './work.ts';

/** Retention may have left a record only in the table, or only in a sink. */
const SCANS = [scanRaw, scanTable, scanSinks];

/** Each step holds them all. */
const MAX_KEYS = 100_000;

/** Whether a batch of the stream that began by this time is still at work. */
async function hasBatchAtWork(
  { lake }: Runtime,
  { stream }: ErasureRecord,
  time: number
): Promise<boolean> {
  for (const { path } of await blobsUnder(lake, OPEN)) {
    const batch = await readBatch(lake, path.slice(OPEN.length).split('.')[0] as string);
    if (batch?.stream !== stream || batch.awaitsFile || Date.parse(batch.created) > time) continue;
    if (batch.retrying) {
      const message = `Batch ${batch.id} must end first, and it is held up by ${batch.retrying.code}.`;
      throw new LakegateError('batch_not_ready', message);
    }
    if (!isAtRest(batch)) return true;
  }
  return false;
}

const afterKeys = ({ suppress, dryRun }: ErasureRecord): ErasureRecord['phase'] =>
  suppress && !dryRun ? 'suppress' : 'spool';

const awaitBatches: Phase = async (runtime, record) => {
  const { stream, dryRun, redacts, upTo = '' } = record;
  if (await hasBatchAtWork(runtime, record, Date.parse(upTo))) return undefined;
  if (!dryRun && (await isUpgrading(runtime, stream))) return undefined;
  const hasKeys = !redacts && keyReader(settingsOf(runtime.config, stream)) !== undefined;
  return { phase: hasKeys ? 'keys' : afterKeys(record), hasFound: false, hasEdited: false };
};

/** Before anything goes, since a version that does not match may come before one that does. */
const findKeys: Phase = async (runtime, record) => {
  const { scan = 0 } = record.place;
  const edit = await editOf(runtime, record);
  // Subjects that are keys lead to no others.
  if (edit.onlyKeys) return { phase: afterKeys(record) };
  const step = await SCANS[scan]?.(runtime, { ...record, dryRun: true }, edit);
  if (step === undefined) return { phase: afterKeys(record) };
  if (record.look === 1 && (record.keys ?? 0) + (edit.newKeys?.size ?? 0) > MAX_KEYS) {
    const error = `The records that match have over ${MAX_KEYS} keys. Nothing was erased: name fewer people at once.`;
    return { phase: 'done', finished: runtime.now().toISOString(), error };
  }
  return {
    keys: (await keepKeys(runtime, record, edit)) ?? record.keys,
    scanned: step.change?.scanned ?? record.scanned,
    place: step.next ? { ...step.next, scan } : { scan: scan + 1 },
  };
};

/** A replay or a batch may have read a copy before that was rewritten, and land it with a new time. */
const awaitReplays: Phase = async (runtime, record) => {
  const { lake, now } = runtime;
  if (record.dryRun) return { phase: 'raw' };
  const underWay = await replaysUnderWay(lake, now());
  const { replays = underWay, quiet = +now() } = record.place;
  const waits =
    replays.some((mark) => underWay.includes(mark)) ||
    (await hasBatchAtWork(runtime, record, quiet));
  if (waits) return record.place.quiet ? undefined : { place: { replays, quiet } };
  // Only once, or a producer who goes on sending would keep the erasure from ending.
  return { phase: 'raw', upTo: record.look === 1 ? now().toISOString() : record.upTo };
};

const through =
  (scan: Scan, phase: ErasureRecord['phase']): Phase =>
  async (runtime, record) => {
    const edit = await editOf(runtime, record);
    const step = await scan(runtime, record, edit);
    if (step === undefined) return undefined;
    const keys = (await keepKeys(runtime, record, edit)) ?? record.keys;
    return { ...step.change, keys, ...(step.next ? { place: step.next } : { phase }) };
  };

/** The others keep their ordinals, so their lines in the history index stay true. */
async function forgetPeople(runtime: Runtime, record: ErasureRecord): Promise<void> {
  const { lake } = runtime;
  await removeSpillsOf(lake, record.stream);
  if (keyReader(settingsOf(runtime.config, record.stream)) === undefined) return;
  const { onlyKeys } = await editOf(runtime, record);
  await forgetKeys(lake, record.stream, onlyKeys ?? (await readWork(runtime, record)).keys);
}

const endLook: Phase = async (runtime, record) => {
  const { stream, dryRun, hasFound, hasEdited, look = 1 } = record;
  if (!dryRun && hasEdited)
    await (record.redacts ? forgetInDiffs(runtime, stream) : forgetPeople(runtime, record));
  if (!dryRun && hasFound) return { phase: 'batches', look: look + 1 };
  if (!dryRun && record.redacts) await runtime.lake.remove(unredactedMark(stream));
  await removeWork(runtime.lake, record);
  return { phase: 'done', finished: runtime.now().toISOString() };
};

export const BY_EDIT: Phases = {
  batches: awaitBatches,
  keys: findKeys,
  suppress: suppressSubjects,
  spool: eraseInSpool,
  quarantine: eraseInQuarantine,
  landing: eraseInLanding,
  // Suppressed records get no further than the file that brought them.
  samples: async (runtime, record) =>
    record.cleans
      ? { phase: 'done', finished: runtime.now().toISOString() }
      : eraseInSamples(runtime, record),
  replays: awaitReplays,
  raw: through(scanRaw, 'zone'),
  zone: through(scanTable, 'sinks'),
  sinks: through(scanSinks, 'history'),
  history: endLook,
};
