// The refresh grant of RFC 6749, section 6. A server may answer with a new refresh token, and end
// the whole grant if the old one comes again. So one record in the lake has the latest tokens, only
// the holder of its lease asks for new ones, and they are stored before they are used.

import { hasCode, LakegateError } from '../../../base/errors/error.ts';
import { type RetryPolicy, retry } from '../../../base/retry.ts';
import { MINUTE_MS } from '../../../base/units.ts';
import { Seal } from '../../../pipeline/redaction/index.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { changeRecord } from '../state.ts';
import { Pause } from '../steps/step.ts';
import {
  type AccessToken,
  accessTokenIn,
  noAccessToken,
  type OAuth,
  type Post,
  requestGrant,
} from './grant.ts';
import type { Mask } from './mask.ts';

/** Short, since a server that forgives a repeat after a crash may do so for only 30 s. */
const LEASE_MS = 12_000;
const RENEW_MS = 3000;
/** An outage of the lake ends a lease too. Its holder, if it lives, gets so long to store its tokens. */
const NOTICE_MS = 10_000;
const POLL_MS = 500;

/** The job runner would start the step afresh, without the only copy of the new token. */
const KEEPING: RetryPolicy = {
  attempts: Infinity,
  firstMs: 100,
  longestMs: 2000,
  budgetMs: 10 * MINUTE_MS,
};

interface Tokens {
  readonly refresh: string;
  readonly access?: (AccessToken & { readonly purpose: string }) | undefined;
}

interface TokenRecord {
  /** Unset until the first refresh. */
  sealed: string;
  /** How many refreshes have been stored. */
  generation: number;
  lease: { readonly holder: string; readonly until: number; readonly isEnding?: true } | undefined;
}

type Stored = Partial<TokenRecord>;

/**
 * The tokens that descend from one configured refresh token. That token seals the record and names
 * it: all pulls that have it share the record, and a new token begins a new one.
 */
export class RefreshTokens {
  readonly #seal: Seal;
  readonly #path: string;
  readonly #purpose: string;

  constructor(
    private readonly runtime: Runtime,
    private readonly auth: OAuth,
    private readonly name: string
  ) {
    this.#seal = new Seal(runtime, name);
    this.#path = `system/oauth/${this.#seal.keyId}.json`;
    this.#purpose = JSON.stringify([auth.scope, auth.audience]);
  }

  /** Throws `Pause` while another is refreshing. Tells `mask` of the refresh tokens. */
  async accessToken(secret: string, mask: Mask, post: Post): Promise<string> {
    const holder = crypto.randomUUID();
    const record = await this.#change((stored, now) => {
      const { lease } = stored;
      if (this.#validAccess(stored, now) || (lease && lease.until > now)) return undefined;
      if (lease === undefined || lease.isEnding)
        return { lease: { holder, until: now + LEASE_MS } };
      return { lease: { ...lease, until: now + NOTICE_MS, isEnding: true } };
    });
    const { refresh, access } = this.#tokensIn(record);
    mask.add('first', this.runtime.secret(this.name));
    mask.add('refresh', refresh);
    const now = +this.runtime.now();
    if (record.lease?.holder !== holder) {
      if (access && this.#validAccess(record, now)) return access.token;
      throw new Pause(now + POLL_MS);
    }
    const renewed = await this.#holding(holder, async () => {
      const fields = { grant_type: 'refresh_token', refresh_token: refresh };
      const grant = await requestGrant(this.auth, secret, fields, post).catch((error) => {
        throw hasCode(error, 'pull_refused') ? this.#refused(error) : error;
      });
      const fresh = accessTokenIn(grant, now);
      const tokens = {
        refresh: grant.refresh_token ?? refresh,
        access: fresh && { ...fresh, purpose: this.#purpose },
      };
      await retry(KEEPING, () => this.#store(tokens, holder, record.generation ?? 0));
      return tokens;
    });
    mask.add('refresh', renewed.refresh);
    if (renewed.access === undefined) throw noAccessToken(this.auth);
    return renewed.access.token;
  }

  /** Drops an access token that the source has refused, unless another has replaced it already. */
  async forget(token: string): Promise<void> {
    await this.#change((stored) => {
      const { refresh, access } = this.#tokensIn(stored);
      return access?.token === token ? { sealed: this.#sealed({ refresh }) } : undefined;
    });
  }

  async #holding<Result>(holder: string, work: () => Promise<Result>): Promise<Result> {
    const setLease = (isHeld: boolean): Promise<unknown> =>
      this.#change(({ lease }, now) => {
        if (lease?.holder !== holder) return undefined;
        return { lease: isHeld ? { holder, until: now + LEASE_MS } : undefined };
        // If this fails, the lease lapses by itself.
      }).catch(() => undefined);
    const timer = setInterval(() => setLease(true), RENEW_MS);
    try {
      return await work();
    } catch (error) {
      await setLease(false);
      throw error;
    } finally {
      clearInterval(timer);
    }
  }

  /** One that has lost its lease still stores its tokens, unless newer ones are there. */
  #store(tokens: Tokens, holder: string, began: number): Promise<Stored> {
    return this.#change(({ lease, generation = 0 }) => {
      const isHeld = lease?.holder === holder;
      if (!isHeld && generation !== began) return undefined;
      const sealed = this.#sealed(tokens);
      return { sealed, generation: generation + 1, lease: isHeld ? undefined : lease };
    });
  }

  #change(change: (stored: Stored, now: number) => Stored | undefined): Promise<Stored> {
    return changeRecord<TokenRecord>(this.runtime.lake, this.#path, (stored) => {
      const changed = change(stored, +this.runtime.now());
      return changed && { ...stored, ...changed };
    });
  }

  #validAccess(stored: Stored, now: number): boolean {
    const { access } = this.#tokensIn(stored);
    return access?.purpose === this.#purpose && access.renewAt > now;
  }

  #tokensIn({ sealed }: Stored): Tokens {
    if (sealed === undefined) return { refresh: this.runtime.secret(this.name) };
    return JSON.parse(this.#seal.openText(sealed));
  }

  #sealed(tokens: Tokens): string {
    return this.#seal.closeText(JSON.stringify(tokens));
  }

  #refused({ message }: Error): LakegateError {
    const advice = `If the refresh token has ended, authorize again and put the new one into the secret ${this.name}.`;
    return new LakegateError('pull_refused', `${message} ${advice}`);
  }
}
