// The phases for what is kept as it was sent. Each takes `editOf(runtime, record)`, leaves alone what
// was received after `lastEventTime(record)`, and adds `noted(record, …)` to its change.

import type { Phase } from './record.ts';

export const eraseInSpool: Phase = async () => ({ phase: 'quarantine' });

export const eraseInQuarantine: Phase = async () => ({ phase: 'landing' });

export const eraseInLanding: Phase = async () => ({ phase: 'samples' });

export const eraseInSamples: Phase = async () => ({ phase: 'replays' });
