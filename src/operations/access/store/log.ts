import type { Lake } from '../../../lake/lake.ts';
import { ChangeLog } from '../../../lake/log/log.ts';
import { KeyHistory } from './history.ts';
import { type KeyChange, type KeySnapshot, KeyState, location } from './state.ts';

/** No key is accepted by a copy of the log that is older than this. */
export const REVOCATION_MS = 15_000;

export class KeyLog extends ChangeLog<KeyState, KeyChange> {
  readonly history: KeyHistory;

  constructor(lake: Lake) {
    super(lake, {
      ...location,
      refreshAfterMs: 10_000,
      maxAgeMs: REVOCATION_MS,
      // Anyone can be a reader here, so a slow or failing lake must not get a request from each.
      maxReadWaitMs: REVOCATION_MS,
      restAfterFailureMs: 1000,
      empty: () => new KeyState(),
      snapshotOf: (state) => state.snapshot(),
      restore: (snapshot: KeySnapshot) => new KeyState(snapshot),
    });
    this.history = new KeyHistory(lake);
  }
}
