// Retention's rule for the table: once a day, or on request, it takes out the rows of old dates.

import { LakegateError } from '../../../base/errors/error.ts';
import { BlobChanged } from '../../../lake/errors.ts';
import { createJson } from '../../../lake/json-blob.ts';
import type { TableRule } from '../../../operations/config/settings/retention.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { auditFolder } from '../../retention/audit.ts';
import type { Deletion } from '../../retention/shapes.ts';
import { recordExpired } from '../expiry/expired.ts';
import { dateText, firstDateKept, nextDateDue } from '../expiry/rule.ts';
import { type Found, newSearch, SEARCH_WEIGHT, searchSome } from '../expiry/search.ts';
import { inLake } from '../files.ts';
import { type Expiring, epochOf } from '../state.ts';
import { noReplacement, replaceSome, withRoomFor } from './replace.ts';
import type { Step } from './step.ts';

const MEMORY_WAIT_MS = 500;

/** Gives the time until there is more to do. */
export async function expireSome(step: Step): Promise<number> {
  const { runtime, stream, state, requests, table } = step;
  const { enabled, table: rule } = settingsOf(runtime.config, stream).retention ?? {};
  if (rule === undefined || enabled === false || step.files.size === 0) {
    await step.save({ expiring: undefined });
    return Infinity;
  }
  const now = runtime.now();
  const before = firstDateKept(rule, now);
  const request = requests.expiry?.request ?? 0;
  const untilNext = nextDateDue(rule, now) - +now;
  // The rule may have been made longer since.
  const begun =
    state.expiring && state.expiring.search.before <= before ? state.expiring : undefined;
  const isAsked = request > (state.expired?.request ?? 0);
  if (!begun && !isAsked && state.expired?.before === before) return untilNext;
  // Until a rewrite is over, the dates and the keys are not those that the settings mean.
  const isUnsettled =
    state.rewrite || step.eventTime !== step.wantedEventTime || (await step.isRetyped());
  if (isUnsettled || Object.keys(requests.erasures).length > 0) return untilNext;

  const expiring = begun ?? {
    ...{ epoch: epochOf(table), request, search: newSearch(before) },
    ...{ by: (isAsked && requests.expiry?.by) || 'schedule', replacement: noReplacement() },
  };
  const found = await search(step, expiring);
  if (found === undefined) return MEMORY_WAIT_MS;
  const { verdict } = found;
  if (verdict?.leaving.length) {
    const waitMs = await remove(step, rule, expiring, verdict);
    if (waitMs !== undefined) return waitMs;
  }
  const expired = { before: expiring.search.before, request: expiring.request };
  await step.save(
    found.search
      ? { expiring: { ...expiring, search: found.search, replacement: noReplacement() } }
      : { expiring: undefined, expired }
  );
  return 0;
}

/** Undefined when it has to wait for memory. */
async function search(
  { lake, stream, table }: Step,
  expiring: Expiring
): Promise<Found | undefined> {
  let found: Found | undefined;
  await withRoomFor(SEARCH_WEIGHT, async () => {
    found = await searchSome(lake, stream, table, expiring.search).catch((thrown) => {
      if (!(thrown instanceof BlobChanged)) throw thrown;
      const message = `A file of the table has been deleted or overwritten. Restore it, or run "lakegate rebuild ${stream}".`;
      throw new LakegateError('state_unreadable', message);
    });
  });
  return found;
}

/** Gives the time until its next step, or undefined once it is committed. */
async function remove(
  step: Step,
  settings: TableRule,
  expiring: Expiring,
  { file, leaving, judged }: NonNullable<Found['verdict']>
): Promise<number | undefined> {
  const { lake, stream, runtime } = step;
  const sequences = new Set(leaving.map(({ sequence }) => sequence));
  // What is staged is for the verdict that it was begun with.
  const isSame = JSON.stringify(judged) === JSON.stringify(expiring.search);
  const staged = isSame ? expiring.replacement : noReplacement();
  const { replacement, swap, lacksMemory } = await replaceSome(step, staged, {
    removal: {
      rowsIn: ({ path }) => (path === file.path ? 'maybe' : 'none'),
      reasonFor: ({ sequence }) => (sequences.has(sequence) ? 'expired' : undefined),
    },
    eventTime: step.eventTime,
    schemaFor: () => ({ schema: step.schema, needsRewrite: false }),
  });
  if (swap === undefined) {
    await step.save({ expiring: { ...expiring, search: judged, replacement } });
    return lacksMemory ? MEMORY_WAIT_MS : 0;
  }
  const name = await recordExpired(lake, stream, leaving);
  const record: Deletion = {
    ...{ format: 1, time: runtime.now().toISOString(), by: expiring.by, rule: 'table', settings },
    blobs: [],
    rows: {
      file: inLake(stream, file).path,
      count: leaving.length,
      before: dateText(judged.before),
    },
  };
  await createJson(lake, `${auditFolder(stream, 'retention')}table-${name}.json`, record);
  await step.commit({ operation: 'DELETE', dataChange: true, add: swap.add, remove: swap.remove });
  return undefined;
}
