import { LakegateError } from '../../base/errors/error.ts';
import { loggable } from '../../base/errors/loggable.ts';
import { type Backoff, backoffMs } from '../../base/retry.ts';
import { pause } from '../../base/time.ts';
import { HOUR_MS, MINUTE_MS } from '../../base/units.ts';
import type { ContainerSas, Credential } from '../credential.ts';
import { CLOCK_SKEW_MS, type SigningKey, signSas } from '../sas.ts';
import { type DelegationKey, fetchDelegationKey, type Principal, TIMEOUT_MS } from './entra.ts';

/** A renewal that has not ended by then counts as lost. */
const RENEWAL_MS = 2 * TIMEOUT_MS;
const POLL_MS = 10;
/** A renewal is tried once. After a failure, the first call past these pauses starts the next. */
const WITHOUT_A_KEY: Backoff = { firstMs: 1000, longestMs: 2000 };
const WITH_A_KEY: Backoff = { firstMs: MINUTE_MS, longestMs: MINUTE_MS };
const LONGEST_RETRY_AFTER_MS = 10 * MINUTE_MS;
/** A key of 7 days is renewed after one, so that Entra may fail for six. */
const RENEW_AFTER = 1 / 7;
const LONGEST_URL_DAYS = 6;
/**
 * An account's expiration policy limits a SAS, and not its key. With the start that is set back for
 * clock skew, this makes one hour.
 */
const SAS_LIFE_MS = HOUR_MS - CLOCK_SKEW_MS;
/** What is then left covers a clock that is ahead, and the longest request. */
const SIGN_AGAIN_MS = SAS_LIFE_MS - 2 * CLOCK_SKEW_MS;

interface Held {
  readonly key: DelegationKey;
  signed?: { readonly sas: ContainerSas; readonly at: number };
  readonly obtained: number;
  readonly ends: number;
}

/**
 * A service principal's user delegation key, and a container SAS from it. One renewal runs at a
 * time. Those who need its result poll for it, as a Worker's promises die with their request.
 */
export class Delegation implements Credential {
  #held: Held | undefined;
  #wasRefused = false;
  #failures = 0;
  #failure: LakegateError | undefined;
  /** When the running renewal counts as lost, or the pause after a failed one ends. */
  #busyUntil = 0;

  constructor(
    readonly principal: Principal,
    readonly background: (work: Promise<unknown>) => void
  ) {}

  current(): ContainerSas | Promise<ContainerSas> {
    const held = this.#heldUntil(Date.now());
    return held ? this.#sasOf(held) : this.#renewed(Date.now()).then((fresh) => this.#sasOf(fresh));
  }

  /** The key may have been revoked. A missing role looks the same, so a fresh key is kept. */
  refused(sas: ContainerSas): boolean {
    if (sas !== this.#held?.signed?.sas) return true;
    if (Date.now() - this.#held.obtained < MINUTE_MS) return false;
    this.#wasRefused = true;
    return true;
  }

  async keyUntil(time: Date): Promise<SigningKey> {
    if (time.getTime() > Date.now() + LONGEST_URL_DAYS * 24 * 60 * 60 * 1000) {
      throw new LakegateError(
        'invalid_request',
        `A URL that a service principal signs lasts at most ${LONGEST_URL_DAYS} days.`
      );
    }
    return (this.#heldUntil(time.getTime()) ?? (await this.#renewed(time.getTime()))).key;
  }

  #sasOf(held: Held): ContainerSas {
    const now = Date.now();
    if (held.signed && now - held.signed.at < SIGN_AGAIN_MS) return held.signed.sas;
    const { container } = this.principal;
    const expiresOn = new Date(Math.min(now + SAS_LIFE_MS, held.ends));
    const query = signSas(new URL(container), held.key, { permissions: 'rcwdl', expiresOn });
    held.signed = { sas: { container, query }, at: now };
    return held.signed.sas;
  }

  #heldUntil(time: number): Held | undefined {
    const held = this.#held;
    if (held === undefined || held.ends <= time || this.#wasRefused) return undefined;
    if (Date.now() > held.obtained + (held.ends - held.obtained) * RENEW_AFTER)
      this.#startRenewal();
    return held;
  }

  async #renewed(time: number): Promise<Held> {
    const before = this.#held;
    const deadline = Date.now() + RENEWAL_MS;
    this.#startRenewal();
    while (this.#held === before && !this.#failure && Date.now() < deadline) {
      await pause(POLL_MS);
    }
    this.#wasRefused = false;
    if (this.#held && this.#held.ends > time) return this.#held;
    const { code, message } = this.#failure ?? {};
    throw new LakegateError(
      code ?? 'lake_unavailable',
      message ?? 'The service principal got no key in time. It is safe to send again.'
    );
  }

  #startRenewal(): void {
    if (Date.now() < this.#busyUntil) return;
    this.#busyUntil = Date.now() + RENEWAL_MS;
    this.#failure = undefined;
    this.background(this.#renew());
  }

  async #renew(): Promise<void> {
    try {
      const key = await fetchDelegationKey(this.principal);
      this.#held = { key, obtained: Date.now(), ends: Date.parse(key.delegation.ske) };
      this.#wasRefused = false;
      this.#failures = 0;
      this.#busyUntil = 0;
    } catch (error) {
      const hasKey = (this.#held?.ends ?? 0) > Date.now() + WITH_A_KEY.longestMs;
      this.#failure = error as LakegateError;
      const askedMs = Number(this.#failure.details?.retryAfter ?? 0) * 1000;
      const pauseMs = backoffMs(++this.#failures, hasKey ? WITH_A_KEY : WITHOUT_A_KEY);
      this.#busyUntil = Date.now() + Math.max(pauseMs, Math.min(askedMs, LONGEST_RETRY_AFTER_MS));
      // With no key, the requests that fail report it.
      if (this.#held) console.log(JSON.stringify({ task: 'renewal', ...loggable(error) }));
    }
  }
}
