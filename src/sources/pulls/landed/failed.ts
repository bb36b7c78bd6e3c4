// The records of a failed batch land again when a later run fetches them, and its replay must then
// not bring them a second time. The others move to a new failed batch, where a replay goes on.

import { sourceAt } from '../../../formats/content/open.ts';
import { receiveAsFailed } from '../../batches/intake.ts';
import { LandedFile } from '../../batches/landed-file.ts';
import { changeBatch, lastAttemptOf } from '../../batches/log.ts';
import type { LoggedBatch } from '../../batches/record.ts';
import { storeFile } from '../../uploads/land.ts';
import { firstMember, memberOf } from '../api/pieces.ts';
import { ndjsonOf } from '../api/records.ts';
import type { ActiveRun, Comparison, Landing, StoredSegment } from '../record.ts';
import { note, type RunStep, senderOf } from '../steps/step.ts';
import {
  BATCH,
  countOf,
  entriesOf,
  filtered,
  joined,
  readSegment,
  type Segment,
  scopeOf,
  WORDS,
} from './digests.ts';
import { linesIn, RECORDS_TYPE, recordsFileOf, unlessGone } from './files.ts';
import { Unmatched } from './match.ts';

/** Whether a failed batch still holds records that the run may have landed again. */
export const hasFailedToReplace = ({ landing, batches }: ActiveRun): boolean =>
  batches.length > 0 && (landing?.comparison?.failed.length ?? 0) > 0;

/** The copies of which the run has landed no equal record so far. */
export const copiesLeft = ({ comparison, groups }: Landing): StoredSegment[] => [
  ...(comparison?.copies ?? []),
  ...groups.flatMap(({ refetched = [] }) => refetched),
];

/** Supersedes the last of the failed batches whose records the run has met, or moves its rest. */
export async function replaceFailed(step: RunStep): Promise<void> {
  const { runtime, run } = step;
  const landing = run.landing as Landing;
  const { failed } = landing.comparison as Comparison;
  const restId = `${run.id}-rest-${failed.length}`;
  const id = failed.pop() as string;
  const batch = await lastAttemptOf(runtime.lake, id);
  if (batch === undefined || batch.supersededBy) return;
  const rest = await unmetOf(step, copiesLeft(landing), id);
  const isKept =
    batch.id === restId ||
    (countOf(rest) > 0 && (await storeRest(step, batch, restId, rest).catch(unlessGone)));
  const change = isKept ? { replayedBy: restId } : { supersededBy: run.batches.at(-1) };
  await changeBatch(runtime, batch.id, (now) =>
    now?.state === 'failed' && !now.replayedBy && now.id !== restId
      ? { ...now, ...change }
      : undefined
  );
  if (isKept) {
    note(run, `Some records of the failed batch ${id} have come again. Its replay lands the rest.`);
  }
}

async function unmetOf(step: RunStep, copies: StoredSegment[], id: string): Promise<Segment> {
  const parts: Segment[] = [];
  for (const stored of copies) {
    const segment = await readSegment(step, stored);
    const index = segment.batches.indexOf(id);
    parts.push(filtered(segment, (at) => segment.entries[at + BATCH] === index));
  }
  return joined(parts);
}

async function storeRest(
  { runtime, run }: RunStep,
  failed: LoggedBatch,
  id: string,
  rest: Segment
): Promise<boolean> {
  const path = recordsFileOf(failed);
  if (path === undefined) return false;
  const { stream, received } = failed;
  const name = `${run.pull}-${id}.ndjson.gz`;
  const delivery = { id, stream, name, sender: senderOf(run), adds: 'always' } as const;
  const file = await LandedFile.open(runtime, path);
  async function* members(): AsyncGenerator<Uint8Array> {
    const wanted = new Unmatched(rest, false);
    yield firstMember(id);
    for await (const lines of linesIn(sourceAt(file, { kind: 'gzip', offset: 0 }))) {
      const entries = entriesOf(lines, scopeOf([]));
      const kept = lines.filter((_, index) => wanted.find(entries, index * WORDS, id));
      if (kept.length > 0) yield memberOf(ndjsonOf(kept));
    }
  }
  try {
    const incoming = { ...delivery, received, contentType: RECORDS_TYPE };
    await receiveAsFailed(runtime, await storeFile(runtime, incoming, members()), failed);
  } finally {
    file.close();
  }
  return true;
}
