import { loggable } from '../base/errors/loggable.ts';
import { retryBinding } from '../base/retry.ts';
import { pause } from '../base/time.ts';
import type { Stream } from '../lake/stream.ts';
import type { PayloadLanded } from './event.ts';

const GATHER_MS = 500;
/** A queue message holds 128 KB. An id is up to 1 KiB, and JSON may double it. */
const MAX_MESSAGE_LENGTH = 40_000;
const LENGTH_BESIDE_NAMES = 250;

export interface Hint {
  readonly stream: Stream;
  readonly event: PayloadLanded;
}

export interface HintMessage {
  /** Before any of these payloads landed, in milliseconds. */
  readonly since: number;
  readonly hints: readonly Hint[];
}

/** Tells the journal's queue of landed payloads, many to a message. The sweep finds any it loses. */
export class Hints {
  #gathering: { since: number; opened: number; hints: Hint[]; length: number } | undefined;

  constructor(readonly send: (message: HintMessage) => Promise<unknown>) {}

  /** The caller keeps its request alive for the promise, if it gets one. */
  add(hint: Hint, before: Date): Promise<void> | undefined {
    const now = Date.now();
    const open = this.#gathering;
    const { path, id, headers = '' } = hint.event;
    const length =
      path.length + 2 * id.length + JSON.stringify(headers).length + LENGTH_BESIDE_NAMES;
    // Age closes a message too, because the request that was to send it may have been cancelled.
    if (open && open.length + length <= MAX_MESSAGE_LENGTH && now - open.opened < GATHER_MS) {
      open.hints.push(hint);
      open.length += length;
      open.since = Math.min(open.since, before.getTime());
      return undefined;
    }
    const message = { since: before.getTime(), opened: now, hints: [hint], length };
    this.#gathering = message;
    return pause(GATHER_MS)
      .then(async () => {
        if (this.#gathering === message) this.#gathering = undefined;
        await retryBinding(() => this.send({ since: message.since, hints: message.hints }));
      })
      .catch((thrown) => console.log(JSON.stringify({ task: 'hints', ...loggable(thrown) })));
  }
}
