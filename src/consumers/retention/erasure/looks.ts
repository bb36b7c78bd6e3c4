// The phases of an erasure that edits records. One pass through them is a look. What could land a
// record again comes before `raw/`, and what is made from `raw/` comes after it.

import { eraseInLanding, eraseInQuarantine, eraseInSamples, eraseInSpool } from './as-sent.ts';
import type { Phases } from './record.ts';

export const BY_EDIT: Phases = {
  batches: async () => ({ phase: 'spool' }),
  spool: eraseInSpool,
  quarantine: eraseInQuarantine,
  landing: eraseInLanding,
  samples: eraseInSamples,
  replays: async ({ now }) => ({ phase: 'done', finished: now().toISOString() }),
};
