import { LakegateError } from '../../base/errors/error.ts';
import { DAY_MS } from '../../base/units.ts';
import { readJson, writeJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { RULES, type Rule, type RuleName } from '../../operations/config/settings/retention.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { newestVersion } from '../../stream/commits.ts';
import { type Follow, RETENTION_PAUSE_MS } from '../followers.ts';
import { readGates } from './gates.ts';
import { expireEntries } from './quarantine.ts';
import type { RunPage } from './shapes.ts';
import { folderOf, RetentionStep, type Task } from './step.ts';

interface State {
  readonly format: 1;
  /** The first segment that the rule has not passed. */
  readonly next: number;
  /** Whether payloads were looked at on the way. A rule with no age passes them over. */
  readonly hasAge: boolean;
  /** Where the schedule goes on among the events that are held. */
  readonly held?: string | undefined;
  /** When it last passed a commit or deleted a blob, in milliseconds. */
  readonly moved?: number | undefined;
}

/** The rule, then `held` with a listing's cursor or `new` with a segment. */
const CURSOR = /^(originals|raw):(?:held:(.*)|new:(\d{1,12}))$/s;

/** Is followed by a listing's cursor. This rule goes first. */
const QUARANTINE = 'quarantine:';

/** Is followed by a dry run's place. This rule goes last. */
const TABLE = 'table:';

async function openState(
  lake: Lake,
  task: Task
): Promise<State & { save(change: Partial<State>): Promise<boolean> }> {
  const path = `${folderOf(task)}state.json`;
  const stored = await readJson<State>(lake, path);
  const hasAge = task.rule.afterDays !== undefined;
  const isUsable = stored && (stored.value.hasAge || !hasAge);
  const state: State = isUsable ? { ...stored.value, hasAge } : { format: 1, next: 1, hasAge };
  const save = async (change: Partial<State>): Promise<boolean> => {
    const next = { ...state, ...change };
    if (task.dryRun || JSON.stringify(next) === JSON.stringify(stored?.value)) return true;
    // If another run came first, its state is as good.
    return writeJson(lake, path, next, stored?.etag);
  };
  return { ...state, save };
}

/** Deletes what has fallen due by one rule, and then looks at the next share of what is held. */
export const follow: Follow = async (runtime, { stream, name: named, newest }) => {
  const name = named as RuleName;
  const { retention } = settingsOf(runtime.config, stream);
  const rule = retention?.enabled === false ? undefined : retention?.[name];
  if (rule === undefined) return { done: true };
  const task = { stream, name, rule, by: 'schedule', dryRun: false };
  const state = await openState(runtime.lake, task);
  const step = new RetentionStep(runtime, task, await readGates(runtime, stream));
  const next = await step.follow(state.next, newest);
  const isOver = !step.isFull;
  const held = isOver ? await step.revisit(state.held) : state.held;
  const now = runtime.now().getTime();
  const { length } = step.page.deleted;
  const moved = next !== state.next || length > 0 ? now : (state.moved ?? now);
  await state.save({ next, held, moved });
  if (length > 0) console.log(JSON.stringify({ retention: stream, rule: name, deleted: length }));
  if (!isOver) return { done: false };

  // What waits for a reader or is held has no known end, so it is looked at ever less often.
  const isWaiting = step.isWaiting || (held ?? state.held) !== undefined;
  const lookMs = held ? RETENTION_PAUSE_MS : Math.min(now - moved, DAY_MS);
  const waitMs = Math.min(isWaiting ? lookMs : Infinity, (step.nextAgeDue ?? Infinity) - now);
  if (waitMs === Infinity) return { done: true };
  return { done: false, waitMs: Math.max(waitMs, RETENTION_PAUSE_MS) };
};

/** One page of a run that was asked for. It takes in all that is held, rule by rule. */
export async function requestedStep(
  runtime: Runtime,
  stream: Stream,
  { by, dryRun, cursor }: { by: string; dryRun: boolean; cursor?: string | undefined }
): Promise<RunPage> {
  const { retention = {} } = settingsOf(runtime.config, stream);
  const names = RULES.filter((name) => retention[name]);
  const hasRule = Object.keys(retention).some((name) => name !== 'enabled');
  if (!hasRule || (retention.enabled === false && !dryRun)) {
    const why = hasRule ? 'allows dry runs only' : 'has no retention rule';
    throw new LakegateError('retention_off', `The configuration of ${stream} ${why}.`);
  }
  const last = retention.table && TABLE;
  const first = names[0] ? `${names[0]}:held:` : last;
  const place = cursor ?? (retention.quarantine ? QUARANTINE : first);
  if (retention.table && place?.startsWith(TABLE)) {
    const { expireRows } = await import('./table.ts');
    const task = { stream, rule: retention.table, by, dryRun };
    const page = await expireRows(runtime, task, place.slice(TABLE.length));
    return { ...page, cursor: page.cursor && TABLE + page.cursor };
  }
  if (retention.quarantine && place?.startsWith(QUARANTINE)) {
    const task = { stream, rule: retention.quarantine, by, dryRun };
    const from = cursor?.slice(QUARANTINE.length);
    const { page } = await expireEntries(runtime, task, from);
    const next = page.cursor ? QUARANTINE + page.cursor : first;
    return { ...page, cursor: next };
  }
  const [, named, held, segment] = CURSOR.exec(place ?? '') ?? [];
  const name = names.find((each) => each === named);
  if (name === undefined) throw new LakegateError('invalid_request', 'The cursor is not valid.');

  const task = { stream, name, rule: retention[name] as Rule, by, dryRun };
  const state = await openState(runtime.lake, task);
  const step = new RetentionStep(runtime, task, await readGates(runtime, stream));
  if (segment === undefined) {
    const more = await step.revisit(held || undefined);
    return { ...step.page, cursor: `${name}:${more ? `held:${more}` : `new:${state.next}`}` };
  }
  const newest = await newestVersion(runtime.lake, stream);
  const next = await step.follow(dryRun ? Number(segment) : state.next, newest);
  await state.save({ next });
  const following = names[names.indexOf(name) + 1];
  return {
    ...step.page,
    cursor: step.isFull ? `${name}:new:${next}` : following ? `${following}:held:` : last,
  };
}
