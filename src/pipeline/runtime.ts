import type { MemoryBudget } from '../base/memory.ts';
import type { Journal } from '../stream/journal.ts';
import type { Background, Pipeline } from './submission.ts';

export type JobKind = 'batch' | 'copy' | 'compaction' | 'retention' | 'pull';

/** The pipeline, and what work outside a request needs besides. */
export interface Runtime extends Pipeline {
  readonly memory: MemoryBudget;
  readonly journal: Journal;
  /**
   * Has a Workflow call the job's `Advance` until it is done. A job's state is in the lake, so
   * starting it again, even while it runs, must do no harm. One `attempt` name starts one run.
   */
  startJob(kind: JobKind, id: string, attempt?: string): Promise<void>;
}

export type Progress = { readonly done: true } | { readonly done: false; readonly waitMs?: number };

/** One step of a job, bounded in bytes and requests. A step that throws is tried again. */
export type Advance = (runtime: Runtime, id: string, background: Background) => Promise<Progress>;

/** Work that the cron trigger does each minute. `time` is the minute that it stands for. */
export type Tick = (runtime: Runtime, time: Date, background: Background) => Promise<void>;
