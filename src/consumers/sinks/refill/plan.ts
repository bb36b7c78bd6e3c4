// Decides when a sink of records is refilled.

import type { StreamSettings } from '../../../operations/config/schema.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { keyFields } from '../../../pipeline/key.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { followerId } from '../../followers.ts';
import { ruleOf } from '../../records/rule.ts';
import { type Cursor, changeCursor, readCursor } from '../cursor.ts';
import { staleRows } from '../follow/superseded.ts';
import type { Surroundings } from '../records/upsert.ts';
import { type Target, targetsOf } from '../target.ts';
import { EVERYTHING, filterOf, joined, type RefillRequest } from './request.ts';
import type { RefillState } from './state.ts';

/** A sink that was renamed goes on with the store that it filled under its old name. */
export async function firstState(
  { lake, config }: Runtime,
  { stream }: Target
): Promise<RefillState> {
  const settings = settingsOf(config, stream);
  const rule = ruleOf(settings);
  const present = new Set(targetsOf(config, stream).map(({ sink }) => sink));
  const { items } = await lake.list(`system/deliveries/${stream}/`, {});
  let state: RefillState = { rule, isFirstRule: true };
  for (const { path } of items) {
    const sink = /\/([^/]+)\/cursor\.json$/.exec(path)?.[1];
    const former = sink && !present.has(sink) && (await readCursor(lake, { stream, sink }));
    if (!former) continue;
    if (former.rule === undefined) state = adopted(settings);
    else if (former.rule !== rule || !former.isFirstRule) return { rule, wanted: EVERYTHING };
  }
  return state;
}

/** Release 0.1.0 noted no rule, and knew no deletes. A few of its rows tell the rest. */
function adopted(settings: StreamSettings): RefillState {
  const rule = ruleOf(settings);
  return settings.deletedWhen
    ? { rule, wanted: EVERYTHING }
    : { rule, isFirstRule: true, refill: { stage: { name: 'sample' } } };
}

/** Notes a change of the rule, and begins the refill that is wanted. The same cursor if neither. */
export function planned(cursor: Cursor, settings: StreamSettings): Cursor {
  const rule = ruleOf(settings);
  if (cursor.rule === undefined) return planned({ ...cursor, ...adopted(settings) }, settings);
  if (cursor.rule !== rule) {
    const anew = { rule, isFirstRule: undefined, wanted: EVERYTHING, refill: undefined };
    return planned({ ...cursor, ...anew }, settings);
  }
  // In the midst of a correction, more keys are to come.
  if (!cursor.wanted || cursor.refill || cursor.next.place) return cursor;
  return { ...cursor, wanted: undefined, refill: { ...cursor.wanted, stage: { name: 'journal' } } };
}

export function surroundingsOf(runtime: Runtime, target: Target, state: RefillState): Surroundings {
  return {
    isStale: staleRows(runtime.lake, state),
    refill: (key) => refillKeys(runtime, target, [key]),
  };
}

/** Has these keys' records offered again, so that the version before a removed one returns. */
async function refillKeys(
  { lake, config, startJob }: Runtime,
  target: Target,
  keys: readonly string[]
): Promise<void> {
  if (keys.length === 0 || keyFields(settingsOf(config, target.stream)).length === 0) return;
  const request = { keys: filterOf(keys) };
  await changeCursor(
    lake,
    target,
    (cursor) => cursor && { ...cursor, wanted: joined(cursor.wanted, request) }
  );
  await startJob('sink', followerId(target.stream, target.sink));
}

/**
 * Runs `remove`, and then has these keys' records offered again. They are noted first, since after a
 * crash the store no longer tells them: the erasure's next call asks for them.
 */
export async function refillAfter(
  { lake, config, startJob }: Runtime,
  target: Target,
  { erasure, keys }: { erasure: string; keys: readonly string[] },
  remove: () => Promise<void>
): Promise<void> {
  const isKeyed = keyFields(settingsOf(config, target.stream)).length > 0;
  const request = isKeyed && keys.length > 0 ? { keys: filterOf(keys) } : undefined;
  const noted = await changeCursor(lake, target, (cursor) => {
    if (!cursor || !request) return cursor;
    const all = joined(cursor.deferred?.[erasure], request) as RefillRequest;
    return { ...cursor, deferred: { ...cursor.deferred, [erasure]: all } };
  });
  await remove();
  const owed = noted?.deferred?.[erasure];
  if (owed === undefined) return;
  await changeCursor(lake, target, (cursor) => {
    const { [erasure]: _owed, ...deferred } = cursor?.deferred ?? {};
    return cursor && { ...cursor, deferred, wanted: joined(cursor.wanted, owed) };
  });
  await startJob('sink', followerId(target.stream, target.sink));
}
