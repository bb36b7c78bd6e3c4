// An event that takes several steps, or that removes rows. Its files are staged, and appear in one
// commit with the removal of the rows that it supersedes.

import pMap from 'p-map';
import { CONNECTIONS } from '../../../base/invocation.ts';
import { claim, withScratch } from '../../../base/memory.ts';
import { readBatch } from '../../../sources/batches/log.ts';
import { batchOfPart, START } from '../../records/read.ts';
import { toDelta } from '../columns/delta-schema.ts';
import { evolve, extend } from '../columns/evolve.ts';
import type { Schema } from '../columns/schema.ts';
import { batchOfFile, mayHold, weightOf, writingBytes } from '../files.ts';
import { markOf, type StagedEvent } from '../state.ts';
import { parseSchema } from '../table.ts';
import { needsComingTypes, numbered } from './fit.ts';
import { type Entry, type Gathered, gather, supersededBy } from './gather.ts';
import { canDefer, passing, passWithoutRows } from './pass.ts';
import { withoutKnownRows } from './repair.ts';
import { noReplacement, type Removal, replaceSome } from './replace.ts';
import { widenFor } from './rewrite.ts';
import { entriesOf, noFiles, stage } from './staged.ts';
import type { Step } from './step.ts';

const MAX_READS = 1000;

function begun(
  step: Step,
  { event, range }: Entry,
  supersedes: readonly string[],
  schema: Schema = step.schema
): StagedEvent {
  return {
    ...{ mark: markOf(step.table), event, range, place: START, supersedes },
    ...{ schema: toDelta(schema), sequence: step.table.sequence },
    ...{ files: noFiles(), unreadable: [], replacement: noReplacement() },
  };
}

/** With the first of its records, as they were gathered. */
export async function beginLargeEvent(step: Step, first: Gathered): Promise<void> {
  const staged = await addRecords(step, begun(step, first, []), first);
  await step.save({ staged });
}

export async function beginCorrection(step: Step, entry: Entry): Promise<void> {
  const { lake, table } = step;
  const { event, range } = entry;
  const batch = event.kind === 'batch.done' ? event.subject : '';
  const isSuperseded = (await readBatch(lake, batch))?.supersededBy !== undefined;
  if (isSuperseded && range[0] < table.position) return passWithoutRows(step, { to: range[1] });
  const direct = supersededBy(event);
  // A correction can reach the journal before the one that it supersedes.
  const inherited = async (id: string): Promise<readonly string[]> =>
    table.notes.unapplied[id] ?? (await readBatch(lake, id))?.supersedes ?? [];
  const earlier = await pMap(direct, inherited, { concurrency: CONNECTIONS });
  const own = table.notes.unapplied[batch] ?? [];
  const supersedes = [...new Set([...direct, ...earlier.flat(), ...own])];
  const staged = begun(step, entry, supersedes);
  if (!isSuperseded) return goOn(step, staged);
  if (!canDefer(table.notes, supersedes)) return goOn(step, { ...staged, place: undefined });
  // Its successor removes those rows, so that no version of the table is without either's.
  await passWithoutRows(step, { to: range[1], skipped: { batch, supersedes } });
}

/** One step's share of it. */
export async function goOn(step: Step, before: StagedEvent): Promise<void> {
  const staged = await withScratch(async () => {
    if (before.place === undefined) return before;
    const [gathered] = await withoutKnownRows(step, await gather(step, [before], MAX_READS));
    return addRecords(step, before, gathered as Gathered);
  });
  const isRead = staged !== undefined && staged.place === undefined;
  await step.save({ staged: isRead ? await finish(step, staged) : staged });
}

/** Undefined when the event has been left to wait. */
async function addRecords(
  step: Step,
  before: StagedEvent,
  { records, place, unreadable }: Gathered
): Promise<StagedEvent | undefined> {
  const weight = weightOf(records);
  await claim(writingBytes(weight) - weight);
  const { eventTime } = step;
  const hints = await step.hints();
  const { schema, needsRewrite } = evolve(parseSchema(before.schema), records, hints);
  const staged = { ...before, place, schema: toDelta(schema) };
  const hasFiles = step.files.size > 0 || staged.files.names.length > 0;
  if (staged.survey || (needsRewrite && hasFiles)) {
    const isForTable =
      staged.survey?.needsRewrite || evolve(step.schema, records, hints).needsRewrite;
    if (isForTable && step.state.rewrite) await widenFor(step, records);
    const surveyed = { ...staged, survey: { needsRewrite: isForTable } };
    return place ? surveyed : endSurvey(step, surveyed, schema);
  }
  if (await needsComingTypes(step, records, schema)) {
    await widenFor(step, records);
    return leaveWaiting(step, staged);
  }
  const rows = numbered(records, staged.sequence);
  return {
    ...staged,
    sequence: staged.sequence + rows.length,
    files:
      rows.length > 0 ? await stage(step, staged.files, rows, schema, eventTime) : staged.files,
    unreadable: [...staged.unreadable, ...unreadable],
  };
}

/** If only its own earlier files have too narrow a type, it starts over and the table stays. */
async function endSurvey(
  step: Step,
  staged: StagedEvent,
  schema: Schema
): Promise<StagedEvent | undefined> {
  const isForTable = staged.survey?.needsRewrite || !extend(schema.fields, step.schema.fields);
  if (!isForTable || step.files.size === 0) return begun(step, staged, staged.supersedes, schema);
  await widenFor(step, [], schema);
  return leaveWaiting(step, staged);
}

async function leaveWaiting(step: Step, staged: StagedEvent): Promise<undefined> {
  await passWithoutRows(step, { to: staged.range[1], waiting: [staged] });
  return undefined;
}

/** Undefined once it is committed. */
async function finish(step: Step, staged: StagedEvent): Promise<StagedEvent | undefined> {
  const { event, supersedes, sequence, unreadable } = staged;
  const schema = parseSchema(staged.schema);
  const { replacement, swap } = await replaceSome(step, staged.replacement, {
    removal: removalOf(step, supersedes),
    eventTime: step.eventTime,
    schemaFor: () => ({ schema, needsRewrite: false }),
    isUrgent: true,
  });
  if (swap === undefined) return { ...staged, replacement };
  const own = await entriesOf(step, staged.files);
  if (own === undefined) return begun(step, staged, supersedes);

  const endsWait = supersedes.some((id) => Object.hasOwn(step.table.notes.unapplied, id));
  // The rewrite that awaits approval may be for a batch that has now gone. If not, it comes again.
  if (endsWait && step.state.rewrite?.isStarted === false) await step.save({ rewrite: undefined });
  const applied = event.kind === 'batch.done' ? [event.subject, ...supersedes] : [];
  await step.commit({
    ...{ operation: swap.remove.length > 0 ? 'MERGE' : 'WRITE', dataChange: true },
    ...{ schema, sequence, add: [...swap.add, ...own], remove: swap.remove },
    ...(await passing(step, { to: staged.range[1], unreadable, applied })),
  });
  return undefined;
}

function removalOf({ stream }: Step, supersedes: readonly string[]): Removal {
  const batches = new Set(supersedes);
  return {
    rowsIn(file) {
      const batch = batchOfFile(file);
      if (batch !== undefined) return batches.has(batch) ? 'all' : 'none';
      return supersedes.some((id) => mayHold(file, `raw/${stream}/${id}/`)) ? 'maybe' : 'none';
    },
    reasonFor: ({ path }) => (batches.has(batchOfPart(path) ?? '') ? 'superseded' : undefined),
  };
}
