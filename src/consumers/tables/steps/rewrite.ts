// Writes every file again with other columns, and swaps them in with the new schema in one commit.

import { isDeepStrictEqual } from 'node:util';
import { hasCode } from '../../../base/errors/error.ts';
import { sha256 } from '../../../lake/digest.ts';
import type { Hints } from '../columns/contract.ts';
import { toDelta } from '../columns/delta-schema.ts';
import { evolve } from '../columns/evolve.ts';
import type { Schema } from '../columns/schema.ts';
import { joined, startOf } from '../ranges.ts';
import type { Row } from '../row.ts';
import { UNAPPROVED_BYTES } from '../sizes.ts';
import { epochOf, type RewriteCause } from '../state.ts';
import { bytesOf } from '../status.ts';
import { NO_COLUMNS, NO_NOTES, type Notes, parseSchema } from '../table.ts';
import { noReplacement, type Rule, replaceSome, startedOver } from './replace.ts';
import type { Step } from './step.ts';

type Records = readonly Pick<Row, 'json'>[];

const rebuildOf = (step: Step): number =>
  step.isRebuildWanted ? step.requests.rebuild : step.table.notes.rebuilt;

async function hintsFor(step: Step): Promise<Hints> {
  const hints = await step.wantedHints();
  try {
    return { ...hints, former: step.schema };
  } catch (thrown) {
    // Another engine has changed the columns, which is what this rebuild is for.
    if (hasCode(thrown, 'table_changed')) return hints;
    throw thrown;
  }
}

async function basisOf(step: Step): Promise<string> {
  const { schema } = evolve(NO_COLUMNS, [], await step.wantedHints());
  return sha256(JSON.stringify([schema, step.wantedEventTime, rebuildOf(step)]));
}

const mayStart = ({ files, requests, table }: Step): boolean =>
  requests.approved > table.notes.rewrites || bytesOf([...files.values()]) <= UNAPPROVED_BYTES;

async function plan(step: Step, cause: RewriteCause, schema: Schema): Promise<void> {
  const rewrite = {
    epoch: epochOf(step.table),
    cause,
    basis: await basisOf(step),
    rebuild: rebuildOf(step),
    schema: toDelta(schema),
    isStarted: mayStart(step),
    replacement: noReplacement(),
  };
  await step.save({ rewrite });
}

/** Takes up a change of the settings or the contract, or a request for a rebuild. */
export async function followSettings(step: Step): Promise<void> {
  const { rewrite, run } = step.state;
  if (rewrite) {
    if (rewrite.basis === (await basisOf(step))) return;
    // If its cause stands, it is planned again: here, or when the waiting events are tried.
    await step.save({ rewrite: undefined });
  }
  const hints = await hintsFor(step);
  const { snapshot, notes } = step.table;
  if (step.isRebuildWanted) {
    // Nothing has landed, as under a mistyped name, and an empty table would stay for good.
    const isUnused = snapshot.version < 0 && run?.target === 0;
    if (isUnused) return step.save({ run: undefined, served: run.request });
    return plan(step, 'rebuild', evolve(NO_COLUMNS, [], hints).schema);
  }
  if (snapshot.version < 0) return;
  const { schema, needsRewrite } = evolve(step.schema, [], hints);
  const eventTime = step.wantedEventTime;
  const isRedated = step.eventTime !== eventTime;
  if (step.files.size > 0 && (needsRewrite || isRedated)) {
    const isRekeyed = !isDeepStrictEqual(schema.keyed, step.schema.keyed);
    return plan(step, isRekeyed ? 'key' : needsRewrite ? 'columns' : 'eventTime', schema);
  }
  if (schema === step.schema && notes.settings && !isRedated) return;
  const change = { schema, notes: { settings: { eventTime } } };
  await step.commit({ operation: 'ADD COLUMNS', dataChange: false, ...change });
}

/** Makes sure of a rewrite to a schema that these records fit. A new one begins from `start`. */
export async function widenFor(step: Step, records: Records, start = step.schema): Promise<void> {
  const hints = await hintsFor(step);
  const { rewrite } = step.state;
  if (rewrite === undefined) return plan(step, 'widening', evolve(start, records, hints).schema);
  const before = parseSchema(rewrite.schema);
  const { schema, needsRewrite } = evolve(before, records, hints);
  if (schema === before) return;
  const replacement = needsRewrite ? startedOver(rewrite.replacement) : rewrite.replacement;
  await step.save({ rewrite: { ...rewrite, schema: toDelta(schema), replacement } });
}

/** Says what is left to do. The files that were appended meanwhile are rewritten too. */
export async function rewriteSome(
  step: Step,
  effort: number
): Promise<'nothing' | 'more' | 'memory'> {
  const { rewrite } = step.state;
  if (rewrite === undefined || !(rewrite.isStarted || mayStart(step))) return 'nothing';
  const hints = await hintsFor(step);
  const eventTime = step.wantedEventTime;
  const isRebuild = rewrite.cause === 'rebuild';
  let schema = parseSchema(rewrite.schema);
  const rule: Rule = {
    eventTime,
    allowsLoss: isRebuild,
    restores: step.table.snapshot.log.foreignChange !== undefined,
    schemaFor(rows) {
      const evolved = evolve(schema, rows, hints);
      schema = evolved.schema;
      return evolved;
    },
  };
  const { replacement, swap, lacksMemory } = await replaceSome(
    step,
    rewrite.replacement,
    rule,
    effort
  );
  if (swap === undefined) {
    await step.save({
      rewrite: { ...rewrite, isStarted: true, schema: toDelta(schema), replacement },
    });
    return lacksMemory ? 'memory' : 'more';
  }
  const { rewrites } = step.table.notes;
  await step.commit({
    operation: isRebuild ? 'REPLACE TABLE' : 'CHANGE COLUMN',
    dataChange: true,
    repairs: step.isBroken,
    ...{ schema, add: swap.add, remove: swap.remove },
    notes: {
      settings: { eventTime },
      rewrites: rewrites + 1,
      ...(isRebuild && repairOf(step, rewrite.rebuild)),
    },
  });
  return 'more';
}

/** Every event so far is read again, for the rows that the table lacks. */
function repairOf({ table }: Step, rebuilt: number): Partial<Notes> {
  const waiting = joined([[startOf(1), table.position]]);
  return { rebuilt, waiting, isRepairing: waiting.length > 0, unreadable: NO_NOTES.unreadable };
}
