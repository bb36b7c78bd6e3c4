import { LakegateError } from '../../base/errors/error.ts';
import { readJson, writeJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { RULES, type Rule, type RuleName } from '../../operations/config/settings/retention.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { readGates } from './gates.ts';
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
}

/** The rule, then `held` with a listing's cursor or `new` with a segment. */
const CURSOR = /^(originals|raw):(?:held:(.*)|new:(\d{1,12}))$/s;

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

/** The rules that the schedule applies to a stream. */
export function activeRules({ config }: Runtime, stream: Stream): RuleName[] {
  const { retention } = settingsOf(config, stream);
  return retention?.enabled === false ? [] : RULES.filter((name) => retention?.[name]);
}

/** What has fallen due, and then the next share of what is held. True when the run is over. */
export async function scheduledStep(
  runtime: Runtime,
  stream: Stream,
  name: RuleName
): Promise<boolean> {
  if (!activeRules(runtime, stream).includes(name)) return true;
  const rule = settingsOf(runtime.config, stream).retention?.[name] as Rule;
  const task = { stream, name, rule, by: 'schedule', dryRun: false };
  const state = await openState(runtime.lake, task);
  const step = new RetentionStep(runtime, task, await readGates(runtime, stream));
  const next = await step.follow(state.next);
  const isOver = !step.isFull;
  const isFirst = await state.save({
    next,
    held: isOver ? await step.revisit(state.held) : state.held,
  });
  const { length } = step.page.deleted;
  if (length > 0) console.log(JSON.stringify({ retention: stream, rule: name, deleted: length }));
  // The schedule adds a runner every ten minutes, so the one that comes second leaves.
  return isOver || !isFirst;
}

/** One page of a run that was asked for. It takes in all that is held, rule by rule. */
export async function requestedStep(
  runtime: Runtime,
  stream: Stream,
  { by, dryRun, cursor }: { by: string; dryRun: boolean; cursor?: string | undefined }
): Promise<RunPage> {
  const { retention = {} } = settingsOf(runtime.config, stream);
  const names = RULES.filter((name) => retention[name]);
  if (names.length === 0 || (retention.enabled === false && !dryRun)) {
    const why = names.length === 0 ? 'has no retention rule' : 'allows dry runs only';
    throw new LakegateError('retention_off', `The configuration of ${stream} ${why}.`);
  }
  const [, named, held, segment] = CURSOR.exec(cursor ?? `${names[0]}:held:`) ?? [];
  const name = names.find((each) => each === named);
  if (name === undefined) throw new LakegateError('invalid_request', 'The cursor is not valid.');

  const task = { stream, name, rule: retention[name] as Rule, by, dryRun };
  const state = await openState(runtime.lake, task);
  const step = new RetentionStep(runtime, task, await readGates(runtime, stream));
  if (segment === undefined) {
    const more = await step.revisit(held || undefined);
    return { ...step.page, cursor: `${name}:${more ? `held:${more}` : `new:${state.next}`}` };
  }
  const next = await step.follow(dryRun ? Number(segment) : state.next);
  await state.save({ next });
  const following = names[names.indexOf(name) + 1];
  return {
    ...step.page,
    cursor: step.isFull ? `${name}:new:${next}` : following && `${following}:held:`,
  };
}
