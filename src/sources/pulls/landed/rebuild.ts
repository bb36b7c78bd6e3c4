// Runs that stored no digests, as those of state format 1, have them read from their batches' files.

import { MIB } from '../../../base/units.ts';
import { linesOf } from '../../../canonical/bytes.ts';
import { sourceAt } from '../../../formats/content/open.ts';
import { unsealed } from '../../../pipeline/redaction/index.ts';
import { LandedFile } from '../../batches/landed-file.ts';
import { readBatch } from '../../batches/log.ts';
import type { LoggedBatch } from '../../batches/record.ts';
import { LIST_BYTES, recordsInList } from '../api/page.ts';
import { listRuns } from '../history.ts';
import type { Landed, Rebuilding } from '../record.ts';
import type { RunStep, Step } from '../steps/step.ts';
import { append, entriesOf, joined, SEGMENT_ENTRIES, scopeOf } from './digests.ts';
import { linesIn, recordsFileOf, unlessGone } from './files.ts';

const STEP = { runs: 50, entries: SEGMENT_ENTRIES / 2, bytes: 32 * MIB };

interface Slice {
  readonly entries: Uint32Array[];
  readonly isLast: boolean;
}

/** True once it is complete. */
export async function rebuildSome(step: Step, work: Rebuilding, landed: Landed): Promise<boolean> {
  if (work.batches.length === 0 && work.page !== null) await findBatches(step, work, landed);
  const [id] = work.batches;
  if (id === undefined) return work.page === null;
  const logged = await readBatch(step.runtime.lake, id);
  const batch = logged?.duplicateOf
    ? await readBatch(step.runtime.lake, logged.duplicateOf)
    : logged;
  const { entries, isLast } = batch
    ? await readOn(step, work, batch)
    : { entries: [], isLast: true };
  const segment = joined(entries.map((each) => ({ batches: [batch?.id ?? id], entries: each })));
  await append(step, landed[work.into], segment, work.lacksScope);
  if (isLast)
    Object.assign(work, { batches: work.batches.slice(1), offset: undefined, part: undefined });
  return false;
}

async function findBatches(
  { runtime, run }: RunStep,
  work: Rebuilding,
  landed: Landed
): Promise<void> {
  const options = { cursor: work.page ?? undefined, limit: STEP.runs };
  const { items, cursor } = await listRuns(runtime.lake, run.pull, 'runs', options);
  work.page = cursor ?? null;
  for (const { id, stream, batches, state, from } of items) {
    if (id >= (landed.since ?? run.id) || stream !== run.stream) continue;
    work.batches.push(...batches);
    if (work.into === 'recent' && batches.length > 0 && state === 'done' && !from) {
      [landed.since, work.page] = [id, null];
      return;
    }
  }
}

/** A part has its records as mapped and redacted, so it only serves where the file is gone. */
async function readOn(step: Step, work: Rebuilding, batch: LoggedBatch): Promise<Slice> {
  if (work.part === undefined) {
    const file = recordsFileOf(batch);
    const reading = file === undefined ? readDownload(step, batch) : readFile(step, work, file);
    const stretch = await reading.catch(unlessGone);
    if (stretch) return stretch;
  }
  const { part = 0 } = work;
  const path = batch.outputs[part];
  const blob =
    path === undefined ? undefined : await step.runtime.lake.read(path).catch(unlessGone);
  work.part = part + 1;
  // An erased record leaves an empty line.
  const lines = blob && linesOf(blob.bytes).filter(({ length }) => length > 0);
  const entries = lines ? [entriesOf(lines, scopeOf([]))] : [];
  return { entries, isLast: work.part >= batch.outputs.length };
}

async function readDownload(step: Step, { file }: LoggedBatch): Promise<Slice | undefined> {
  const blob =
    file && file.size <= LIST_BYTES ? await step.runtime.lake.read(file.path) : undefined;
  const records =
    blob && (await recordsInList(step, unsealed(step.runtime, blob), file?.contentType));
  return records && { entries: [entriesOf(records, scopeOf([]))], isLast: true };
}

/** Stops between two members, where a line ends and the inflater holds nothing. */
async function readFile({ runtime }: RunStep, work: Rebuilding, path: string): Promise<Slice> {
  const file = await LandedFile.open(runtime, path);
  try {
    const source = sourceAt(file, { kind: 'gzip', offset: work.offset ?? 0 });
    const entries: Uint32Array[] = [];
    let [count, size] = [0, 0];
    for await (const lines of linesIn(source)) {
      entries.push(entriesOf(lines, scopeOf([])));
      count += lines.length;
      size += lines.reduce((sum, { length }) => sum + length, 0);
      const position = count >= STEP.entries || size >= STEP.bytes ? source.position : undefined;
      if (position?.kind !== 'gzip' || position.member) continue;
      work.offset = position.offset;
      return { entries, isLast: false };
    }
    return { entries, isLast: true };
  } finally {
    file.close();
  }
}
