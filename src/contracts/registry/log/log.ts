import type { Lake } from '../../../lake/lake.ts';
import { ChangeLog, type Decision as LogDecision } from '../../../lake/log/log.ts';
import { type Change, formatOf } from './changes.ts';
import { location } from './files.ts';
import { restore, snapshotOf } from './snapshot.ts';
import { RegistryState } from './state.ts';

export type Decision<Result> = LogDecision<Change, Result>;

/** No payload is judged by a copy of the log that is older than this. */
const MAX_AGE_MS = 5000;

export class RegistryLog extends ChangeLog<RegistryState, Change> {
  constructor(lake: Lake) {
    super(lake, {
      ...location,
      refreshAfterMs: 2000,
      maxAgeMs: MAX_AGE_MS,
      maxReadWaitMs: 2000,
      restAfterFailureMs: 0,
      empty: () => new RegistryState(),
      formatOf,
      snapshotOf,
      restore,
    });
  }
}
