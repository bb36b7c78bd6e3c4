import type { Background } from '../base/invocation.ts';
import { MINUTE_MS } from '../base/units.ts';
import { sha256 } from '../lake/digest.ts';
import type { Stream } from '../lake/stream.ts';
import type { Config } from '../operations/config/schema.ts';
import { commitDelayMs } from '../operations/config/settings/query.ts';
import { RULES } from '../operations/config/settings/retention.ts';
import { deliveriesIn } from '../operations/config/settings/sinks.ts';
import { settingsOf } from '../operations/config/stream-settings.ts';
import type { JobKind, Progress } from '../operations/jobs/job.ts';
import type { Advance, Runtime } from '../pipeline/runtime.ts';
import type { Follower } from '../stream/followers.ts';

/** What a follower's step is to do: go on from its position, up to commit `newest`. */
export interface Following {
  readonly stream: Stream;
  /** The sink or the rule, where a stream has several of a kind. */
  readonly name: string;
  readonly newest: number;
  /** When the step began, in milliseconds. */
  readonly began: number;
  readonly background: Background;
}

export type Follow = (runtime: Runtime, following: Following) => Promise<Progress>;

export const RETENTION_PAUSE_MS = 10 * MINUTE_MS;

export const followerId = (stream: Stream, name?: string): string =>
  name ? `${stream} ${name}` : stream;

/** Everything that comes after landing. `contracts` names the versions of those that are built in. */
export function followersOf(config: Config, stream: Stream, contracts = ''): Follower[] {
  const own = settingsOf(config, stream);
  const { query, key, retention } = own;
  const settings = digestOf(config, stream, contracts);
  const follower = (kind: JobKind, delayMs: number, name?: string): Follower => ({
    kind,
    id: followerId(stream, name),
    delayMs,
    settings,
  });
  const rules = retention?.enabled === false ? [] : RULES.filter((rule) => retention?.[rule]);
  return [
    ...deliveriesIn(own).map(({ sink }) => follower('sink', 0, sink)),
    ...(query?.enabled === false ? [] : [follower('table', commitDelayMs(query))]),
    ...(key ? [follower('history', MINUTE_MS)] : []),
    ...rules.map((rule) => follower('retention', RETENTION_PAUSE_MS, rule)),
  ];
}

/** For what may free a blob and is no commit. A rule that has long been waiting looks only daily. */
export async function wakeRetention(
  { config, now, startJob }: Pick<Runtime, 'config' | 'now' | 'startJob'>,
  stream: Stream
): Promise<void> {
  for (const { kind, id, delayMs } of followersOf(config, stream)) {
    if (kind === 'retention') await startJob(kind, id, new Date(+now() + delayMs));
  }
}

/** Makes a job of a follower. It tells the coordinator after each step where it stands. */
export function asJob(kind: JobKind, follow: Follow): Advance {
  return async (runtime, id, background) => {
    const { journal, config, now } = runtime;
    const [stream, name = ''] = id.split(' ') as [Stream, string?];
    const began = +now();
    const newest = await journal.call(stream, 'version');
    const progress = await follow(runtime, { stream, name, newest, began, background });
    const due = progress.done ? undefined : +now() + (progress.waitMs ?? 0);
    const settings = digestOf(config, stream, runtime.contracts.builtInVersions);
    await journal.call(stream, 'report', { kind, id, version: newest, settings, due });
    return progress;
  };
}

function digestOf(config: Config, stream: Stream, contracts = ''): string {
  const settings = settingsOf(config, stream);
  return sha256(JSON.stringify(settings) + (settings.contract?.file ? contracts : '')).slice(0, 16);
}
