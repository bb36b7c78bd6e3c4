import { pause } from '../../../base/time.ts';
import { nameOf } from '../../../lake/paths.ts';
import { cronOf } from '../../../operations/config/settings/batches.ts';
import type { Provider, Pull } from '../../../operations/config/settings/pulls.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { changeRecord } from '../state.ts';
import { Pause } from '../steps/step.ts';

interface Account {
  /** The end of a pause that the source asked for, or the earliest time for the next request. */
  notBefore: number;
  /** Until when each recent request counts against the rate. */
  slots: Record<string, number>;
  /** The requests of the day that ends then. */
  quota: { until: number; used: number };
}

const POLL_MS = 1000;

/**
 * Books each request in the lake before it is sent. The source sees a request at some time between
 * its booking and its answer, so a slot is taken from the booking until a second after the answer:
 * no delay on the way can then put too many into one second.
 */
export class Pacer {
  readonly #path: string;
  readonly #limits: Provider;
  readonly #slots: number;
  readonly #periodMs: number;
  /** What the lake has not been told yet. It goes with the next booking. */
  #answered: { slot: string; at: number } | undefined;

  constructor(
    private readonly runtime: Runtime,
    private readonly pull: Pull
  ) {
    const { provider, url } = pull;
    const key = provider ? `named/${provider}` : `hosts/${nameOf(new URL(url).host)}`;
    this.#path = `system/providers/${key}.json`;
    this.#limits = (provider && runtime.config.providers?.[provider]) || {};
    const { perSecond } = this.#limits;
    this.#slots = Math.max(1, Math.floor(perSecond ?? 1));
    this.#periodMs = perSecond ? (this.#slots / perSecond) * 1000 : 0;
  }

  /** Throws `Pause` when the next slot is further off than `maxWaitMs`. */
  async paced<Answer>(maxWaitMs: number, send: () => Promise<Answer>): Promise<Answer> {
    const slot = crypto.randomUUID().slice(0, 8);
    const deadline = +this.runtime.now() + maxWaitMs;
    for (let at = await this.#book(slot); at; at = await this.#book(slot)) {
      if (at > deadline) throw new Pause(at);
      await pause(at - +this.runtime.now());
    }
    try {
      return await send();
    } finally {
      if (this.#periodMs) this.#answered = { slot, at: +this.runtime.now() };
    }
  }

  /** Holds back every pull of this provider. */
  pauseUntil(time: number): Promise<void> {
    return this.#change((account) => {
      account.notBefore = Math.max(account.notBefore, time);
    });
  }

  async release(): Promise<void> {
    if (this.#answered) await this.#change(() => undefined);
  }

  /** Undefined once the request is booked; otherwise, when to ask again. */
  async #book(slot: string): Promise<number | undefined> {
    const { perDay, timeZone } = this.#limits;
    let askAgainAt: number | undefined;
    await this.#change((account, now) => {
      if (perDay && account.quota.until <= now) {
        const midnight = cronOf({ schedule: '00:00', timeZone }).nextRun(new Date(now));
        account.quota = { until: Number(midnight), used: 0 };
      }
      const taken = Object.values(account.slots);
      // A request that is under way frees its slot long before its booking lapses.
      const free = Math.min(...taken, now + Math.max(this.#periodMs, POLL_MS));
      const earliest = Math.max(
        account.notBefore,
        this.#periodMs && taken.length >= this.#slots ? free : 0,
        perDay && account.quota.used >= perDay ? account.quota.until : 0
      );
      askAgainAt = earliest > now ? earliest : undefined;
      if (askAgainAt) return;
      if (perDay) account.quota.used++;
      if (!this.#periodMs) return;
      account.slots[slot] = now + this.pull.timeoutSeconds * 1000 + this.#periodMs;
      account.notBefore = now + Math.floor(this.#periodMs / this.#slots);
    });
    return askAgainAt;
  }

  async #change(change: (account: Account, now: number) => void): Promise<void> {
    await changeRecord<Account>(this.runtime.lake, this.#path, (stored) => {
      const now = +this.runtime.now();
      const before = { notBefore: 0, slots: {}, quota: { until: 0, used: 0 }, ...stored };
      const account: Account = structuredClone(before);
      if (this.#answered) account.slots[this.#answered.slot] = this.#answered.at + this.#periodMs;
      account.slots = Object.fromEntries(Object.entries(account.slots).filter(([, t]) => t > now));
      change(account, now);
      return JSON.stringify(account) === JSON.stringify(before) ? undefined : account;
    });
    this.#answered = undefined;
  }
}
