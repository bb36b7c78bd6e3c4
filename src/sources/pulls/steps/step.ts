import type { Background } from '../../../base/invocation.ts';
import type { Pull } from '../../../operations/config/settings/pulls.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { ActiveRun, PullState } from '../record.ts';
import type { Run } from '../run.ts';

export interface Step {
  readonly runtime: Runtime;
  readonly pull: Pull;
  readonly state: PullState;
  /** A draft that the step changes. It is stored too when the source fails, or asks for a pause. */
  readonly run: ActiveRun;
  readonly background: Background;
}

export type RunStep = Pick<Step, 'runtime' | 'run'>;

/** Ends a step early, with nothing wrong. */
export class Pause extends Error {
  constructor(readonly until: number) {
    super('The run waits.');
  }
}

/** The same for every runner, so that a repeat meets the batch that exists. */
export const nextBatchId = ({ id, batches }: ActiveRun): string => `${id}-${batches.length + 1}`;

export const senderOf = (run: ActiveRun): string => `pull:${run.pull}`;

const MAX_NOTES = 20;

export function note(run: Run, text: string): void {
  run.notes = [...new Set([...(run.notes ?? []), text])].slice(0, MAX_NOTES);
}

export function progressed(run: ActiveRun): void {
  run.failures = 0;
  run.pauses = 0;
}
