// Takes the journal's next events, or the next of those that wait, into the table in one commit.

import { claim, withScratch } from '../../../base/memory.ts';
import { evolve } from '../columns/evolve.ts';
import type { Schema } from '../columns/schema.ts';
import { weightOf, writingBytes } from '../files.ts';
import type { Range } from '../ranges.ts';
import { comingSchema, needsComingTypes, numbered } from './fit.ts';
import { type Entry, entriesIn, type Gathered, gather, supersededBy } from './gather.ts';
import { beginCorrection, beginLargeEvent } from './large-event.ts';
import { passing, passWithoutRows } from './pass.ts';
import { withoutKnownRows } from './repair.ts';
import { widenFor } from './rewrite.ts';
import type { Step } from './step.ts';

/** A piece is one storage request, or two for a batch, and a segment is one. */
export const MAX_READS = 2000;
/** Telling which events need a contract's new types costs a conversion for each. */
const READS_WHILE_RETYPED = 200;
/** Past this many gaps every new event waits, which keeps the record of them small. */
const MAX_WAITING_RANGES = 5000;

export async function append(step: Step, ranges: readonly Range[], most: number): Promise<void> {
  const reads = (await comingSchema(step)) ? Math.min(most, READS_WHILE_RETYPED) : most;
  let correction: Entry | undefined;
  async function* upToCorrection(): AsyncGenerator<Entry> {
    let isFirst = true;
    for await (const entry of entriesIn(step, ranges, reads)) {
      const isCorrection = supersededBy(entry.event).length > 0;
      if (isCorrection && isFirst) correction = entry;
      if (isCorrection) return;
      isFirst = false;
      yield entry;
    }
  }
  await withScratch(async () => {
    const all = await withoutKnownRows(step, await gather(step, upToCorrection(), reads));
    if (all[0]?.place) await beginLargeEvent(step, all[0]);
    else if (all.length > 0) await appendWhole(step, all);
  });
  if (correction) await beginCorrection(step, correction);
}

async function appendWhole(step: Step, all: readonly Gathered[]): Promise<void> {
  const weight = weightOf(all.flatMap(({ records }) => records));
  await claim(writingBytes(weight) - weight);
  const { schema, entering, waiting } = await sortOut(step, all);
  if (waiting.length > 0) {
    await widenFor(
      step,
      waiting.flatMap(({ records }) => records),
      schema
    );
  }
  const passage = {
    to: (all.at(-1) as Gathered).range[1],
    waiting,
    unreadable: entering.flatMap(({ unreadable }) => unreadable),
    applied: entering.flatMap(({ event }) => (event.kind === 'batch.done' ? event.subject : [])),
  };
  const { sequence } = step.table;
  const rows = numbered(
    entering.flatMap(({ records }) => records),
    sequence
  );
  if (rows.length === 0) return passWithoutRows(step, passage);
  const { eventTime } = step;
  await step.commit({
    ...{ operation: 'WRITE', dataChange: true, schema, sequence: sequence + rows.length },
    add: [await step.write(rows, schema, { eventTime })],
    ...(await passing(step, passage)),
  });
}

interface Sorted {
  /** For those that enter. */
  readonly schema: Schema;
  readonly entering: readonly Gathered[];
  readonly waiting: readonly Gathered[];
}

async function sortOut(step: Step, all: readonly Gathered[]): Promise<Sorted> {
  const hints = await step.hints();
  if (step.state.rewrite && step.table.notes.waiting.length >= MAX_WAITING_RANGES) {
    return { schema: step.schema, entering: [], waiting: all };
  }
  /** The schema with which these can enter together, if there is one. */
  const schemaFor = async (events: readonly Gathered[]): Promise<Schema | undefined> => {
    const records = events.flatMap((each) => each.records);
    const { schema, needsRewrite } = evolve(step.schema, records, hints);
    if (needsRewrite && step.files.size > 0) return undefined;
    return (await needsComingTypes(step, records, schema)) ? undefined : schema;
  };
  const forAll = await schemaFor(all);
  if (forAll) return { schema: forAll, entering: all, waiting: [] };

  const fitting = new Set<Gathered>();
  for (const each of all) if (await schemaFor([each])) fitting.add(each);
  // Events that fit one by one may not together, as when their keys turn a struct into a map.
  let entering = [...fitting];
  let schema = await schemaFor(entering);
  while (schema === undefined && entering.length > 0) {
    entering = entering.slice(0, entering.length >> 1);
    schema = await schemaFor(entering);
  }
  const entered = new Set(entering);
  return { schema: schema ?? step.schema, entering, waiting: all.filter((it) => !entered.has(it)) };
}
