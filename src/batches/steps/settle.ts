import type { Lake } from '../../lake/lake.ts';
import { hasEnded } from '../batch.ts';
import { type Revival, revivalOf } from '../corrections/revival.ts';
import { seriesOf } from '../corrections/series.ts';
import { type Entry, publisherOf, repeatsOf, seriesRecordOf, takeTurn } from '../ledger.ts';
import { readBatch } from '../log.ts';
import { type Change, hasLapsed, type Settling, type Step } from './work.ts';

/** What a batch's file turns out to be. With neither of the first two, its parts are published. */
export interface Outcome {
  readonly duplicateOf?: string | undefined;
  readonly supersededBy?: string | undefined;
  readonly supersedes: readonly string[];
  readonly entries: readonly Entry[];
  readonly series?: string;
  readonly revival?: Revival | undefined;
}

export const publishes = ({ duplicateOf, supersededBy }: Outcome): boolean =>
  !duplicateOf && !supersededBy;

/** Decides the outcome, once it is the batch's turn. Undefined until then. */
export async function settle(step: Step, work: Settling): Promise<Change | undefined> {
  const { runtime, batch } = step;
  const corrected = batch.corrects && (await readBatch(runtime.lake, batch.corrects));
  if (corrected && !hasEnded(corrected)) return undefined;
  if (!(await takeTurn(runtime, batch.stream, batch.id))) return undefined;
  const outcome = await (batch.onlyRejected ? outcomeOfReplay(step) : outcomeOfFile(step));
  // The file that made this one a duplicate may have been superseded meanwhile.
  const isUnread = work.parts === undefined && !outcome.duplicateOf;
  if (isUnread || hasLapsed(work, runtime.now())) return { work: undefined };
  return { work: { phase: 'publish', outcome, parts: work.parts ?? [], committed: 0 } };
}

async function outcomeOfReplay({ runtime, batch }: Step): Promise<Outcome> {
  const parent = await readBatch(runtime.lake, batch.replayOf as string);
  return { supersededBy: parent?.supersededBy, supersedes: [], entries: [] };
}

async function outcomeOfFile({ runtime, batch }: Step): Promise<Outcome> {
  const { lake } = runtime;
  const { id, stream, received } = batch;
  const digest = batch.file.digest as string;
  const content = await publisherOf(lake, stream, digest);
  const duplicateOf = batch.adds === 'always' ? undefined : content.batch?.id;
  const { series, entries: naming } = await seriesOf(runtime, batch, content.batch ?? batch);
  const record = await seriesRecordOf(lake, stream, series);
  const { latest, published } = record.value ?? {};
  if (latest && `${latest.received} ${latest.id}` > `${received} ${id}`) {
    const unused = { series, supersedes: [], entries: [] };
    if (duplicateOf) return { ...unused, duplicateOf };
    // If it was to revive these bytes, another series may still need them.
    const revival = batch.replayOf ? await revivalOf(runtime, stream, digest) : undefined;
    return { ...unused, supersededBy: latest.id, revival };
  }

  const stays = published !== undefined && published === duplicateOf;
  const standing = stays ? published : duplicateOf ? undefined : id;
  const entries = [...naming, record.entry({ latest: { id, received }, published: standing })];
  if (!duplicateOf) entries.push(content.entry({ batch: id }));
  if (!standing)
    entries.push({ path: repeatsOf(stream, digest) + series, value: {}, etag: undefined });
  const replaced = published && !stays ? await readBatch(lake, published) : undefined;
  const revival = replaced && (await revivalOf(runtime, stream, replaced.file?.digest as string));
  return {
    series,
    duplicateOf,
    supersedes: await withReplays(lake, replaced?.id),
    entries,
    revival,
  };
}

/** A batch, and those that published its rejected rows. */
async function withReplays(lake: Lake, first: string | undefined): Promise<string[]> {
  const ids: string[] = [];
  for (let id = first; id !== undefined; ) {
    const batch = await readBatch(lake, id);
    if (batch?.state !== 'done') break;
    ids.push(id);
    id = batch.replayedBy;
  }
  return ids;
}
