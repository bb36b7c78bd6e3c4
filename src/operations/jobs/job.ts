import { MINUTE_MS } from '../../base/units.ts';

export type JobKind =
  | 'uploads'
  | 'spool'
  | 'due'
  | 'recovery'
  | 'batch'
  | 'copy'
  | 'pull'
  | 'check'
  | 'summary'
  | 'erasure'
  | 'spills'
  | 'sink'
  | 'curated'
  | 'table'
  | 'history'
  | 'retention'
  | 'quarantine'
  | 'suppression'
  | 'unredacted'
  | 'metrics';

/** Long work, done in bounded steps. Its state is in the lake, so a step can always be repeated. */
export interface Job {
  readonly kind: JobKind;
  readonly id: string;
}

export type Progress = { readonly done: true } | { readonly done: false; readonly waitMs?: number };

/**
 * A step that has lost its runner may still be running elsewhere. One that changes something which
 * no condition guards, such as a sink, must be done with that this long after it began.
 */
export const STEP_EFFECTS_MS = 3 * MINUTE_MS;

export interface Jobs {
  /**
   * Has the job take a step, at once or by the given time, and then more until it is done. Store
   * what the step is to find before this call. A call during a step brings one more.
   */
  startJob(kind: JobKind, id: string, at?: Date): Promise<void>;
  /** Starts the job only if no runner has it, so one that sleeps or backs off is left alone. */
  resumeJob(kind: JobKind, id: string): Promise<void>;
  /** Waits for the step that is running. Gives the time from which no earlier one has any effect. */
  awaitStep(kind: JobKind, id: string): Promise<Date>;
}
