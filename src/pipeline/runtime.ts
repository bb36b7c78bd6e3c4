import type { Background } from '../base/invocation.ts';
import type { Registry } from '../contracts/registry/registry.ts';
import type { Jobs, Progress } from '../operations/jobs/job.ts';
import type { Pipeline } from './submission.ts';

/** The pipeline, and what work outside a request needs besides. */
export interface Runtime extends Omit<Pipeline, keyof Jobs>, Jobs {
  readonly registry: Registry;
}

/** One step of a job, bounded in bytes and requests. A step that throws is tried again. */
export type Advance = (runtime: Runtime, id: string, background: Background) => Promise<Progress>;

/** Work that the cron trigger does each minute. `time` is the minute that it stands for. */
export type Tick = (runtime: Runtime, time: Date, background: Background) => Promise<void>;
