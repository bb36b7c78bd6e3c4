import { DAY_MS, MINUTE_MS } from '../base/units.ts';
import type { Config } from '../operations/config/schema.ts';
import type { KeyValues } from '../operations/jobs/alarm.ts';
import type { Jobs } from '../operations/jobs/job.ts';

const HOUR_MS = 60 * MINUTE_MS;
/** A deployment reaches Durable Objects one by one, so a check may meet some with old settings. */
const ROLLOUT_MS = 15 * MINUTE_MS;

interface Opened {
  readonly since: number;
  readonly count: number;
}

interface Checked {
  readonly time: number;
  readonly settings: string;
  /** Whether the settings had just changed. */
  readonly isEarly?: boolean;
}

/** What concerns all streams, in one Durable Object. No open stream is counted here. */
export class Catalog {
  constructor(
    readonly kv: KeyValues,
    readonly now: () => number = () => Date.now()
  ) {}

  /** Counts a new stream. Past the limit, it gives the seconds until this opener's hour is over. */
  countNewStream(opener: string, limit: number): number | undefined {
    const key = `opened ${opener}`;
    const now = this.now();
    const last = this.kv.get<Opened>(key);
    const { since, count } = last && now - last.since < HOUR_MS ? last : { since: now, count: 0 };
    if (count >= limit) return Math.ceil((since + HOUR_MS - now) / 1000);
    this.kv.put(key, { since, count: count + 1 } satisfies Opened);
    return undefined;
  }

  /** Has the streams marked that gain a sensitive field. It cannot tell at its first call. */
  async noteSensitive(jobs: Jobs, { streams }: Config): Promise<void> {
    const fields = Object.entries(streams).flatMap(([pattern, { sensitive }]) => [
      ...(sensitive?.drop.map((pointer) => `${pattern} drop ${pointer}`) ?? []),
      ...(sensitive?.hash.map((pointer) => `${pattern} hash ${pointer}`) ?? []),
    ]);
    const known = this.kv.get<string[]>('sensitive');
    if (JSON.stringify(known) === JSON.stringify(fields)) return;
    const added = known ? fields.filter((field) => !known.includes(field)) : [];
    for (const pattern of new Set(added.map((field) => field.split(' ')[0] as string))) {
      await jobs.startJob('unredacted', pattern);
    }
    this.kv.put('sensitive', fields);
  }

  /**
   * Has every stream checked once a day, and when the settings have changed. After an upgrade, or
   * when all Durable Objects are wiped, no check is remembered, so one begins within the minute.
   */
  async checkIfDue(jobs: Jobs, time: number, settings: string): Promise<void> {
    const last = this.kv.get<Checked>('checked');
    const isEarly = last !== undefined && last.settings !== settings;
    const pauseMs = last?.isEarly ? ROLLOUT_MS : DAY_MS;
    if (last && !isEarly && Math.abs(time - last.time) < pauseMs) return;
    await jobs.startJob('check', '');
    this.kv.put('checked', { time, settings, isEarly } satisfies Checked);
  }
}
