import type { KeyValues } from '../operations/jobs/alarm.ts';
import type { Job, Jobs } from '../operations/jobs/job.ts';

/** A job that reads a stream's journal from a position of its own, which it keeps in the lake. */
export interface Follower extends Job {
  /** How long it may wait after a commit, so as to take many at once. */
  readonly delayMs: number;
  /** A digest of its settings. When they change, it may have work with no new commit. */
  readonly settings: string;
}

/** What a follower said after its last step. */
export interface Report extends Job {
  /** The newest version when the step began. */
  readonly version: number;
  readonly settings: string;
  /** When it needs another step even if nothing is committed, in milliseconds. */
  readonly due?: number | undefined;
}

const PREFIX = 'follower ';
const keyOf = ({ kind, id }: Job): string => `${PREFIX}${kind} ${id}`;

/** Knows how far each follower of a stream has got, so that waking them costs the lake nothing. */
export class Followers {
  constructor(
    readonly kv: KeyValues,
    readonly now: () => number
  ) {}

  note(report: Report): void {
    this.kv.put(keyOf(report), report);
  }

  forgetAll(): void {
    for (const [key] of [...this.kv.list({ prefix: PREFIX })]) this.kv.delete(key);
  }

  /** Starts those that are behind, and repeats what the others asked of their runners. */
  async wake(
    jobs: Pick<Jobs, 'startJob'>,
    followers: readonly Follower[],
    version: number
  ): Promise<void> {
    const wakeOne = async (follower: Follower): Promise<void> => {
      const { kind, id, settings, delayMs } = follower;
      const report = this.kv.get<Report>(keyOf(follower));
      const isCurrent = report?.version === version && report.settings === settings;
      const due = isCurrent ? report.due : this.now() + delayMs;
      if (due !== undefined) await jobs.startJob(kind, id, new Date(due));
    };
    await Promise.all(followers.map(wakeOne));
  }
}
