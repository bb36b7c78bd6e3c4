import { LakegateError } from './errors/error.ts';
import { MIB } from './units.ts';

/** What large payloads may hold together. Of the 128 MB, code and caches need about 21. */
const LARGE_BUDGET = 92 * MIB;
/** Kept for small payloads on top, so that a large one never shuts them out. */
const SMALL_RESERVE = 6 * MIB;
const SMALL_CLAIM = MIB;

const PATIENCE_MS = 10_000;
const POLL_MS = 20;
/** A waiting request takes heap and CPU that no claim counts, so a flood is turned away at once. */
const MAX_WAITERS = 200;
/** A request that the runtime cancels never reaches its `finally`, so claims lapse. */
const LEASE_MS = 180_000;

/** Raises a claim to so many bytes in all. Waits for room, or fails with `overloaded`. */
export type Reserve = (bytes: number) => Promise<void>;

interface Claim {
  bytes: number;
  renewed: number;
  waiting: boolean;
}

/** A waiter past its patience was cancelled by the runtime, and must hold up no other. */
function isWaiting({ waiting, renewed }: Claim): boolean {
  return waiting && Date.now() - renewed <= PATIENCE_MS;
}

/** Counts the bytes that an isolate's requests hold, and holds back those that would not fit. */
export class MemoryBudget {
  readonly #claims = new Set<Claim>();
  #held = 0;

  async during<Result>(work: (reserve: Reserve) => Promise<Result>): Promise<Result> {
    const claim: Claim = { bytes: 0, renewed: Date.now(), waiting: false };
    this.#claims.add(claim);
    try {
      return await work((bytes) => this.#raise(claim, Math.min(bytes, LARGE_BUDGET)));
    } finally {
      this.#release(claim);
    }
  }

  async #raise(claim: Claim, bytes: number): Promise<void> {
    const budget = bytes <= SMALL_CLAIM ? LARGE_BUDGET + SMALL_RESERVE : LARGE_BUDGET;
    claim.renewed = Date.now();
    // Polls, because workerd does not let one request wake another.
    while (
      bytes > claim.bytes &&
      (!this.#fits(claim, bytes, budget) || this.#jumpsQueue(claim, bytes))
    ) {
      const isTurnedAway = !claim.waiting && claim.bytes <= SMALL_CLAIM && this.#isQueueFull();
      claim.waiting = true;
      this.#releaseLapsed();
      if (isTurnedAway || !isWaiting(claim) || this.#blocksOlderWaiter(claim, bytes)) {
        claim.waiting = false;
        throw new LakegateError('overloaded', 'Other payloads fill the memory. Send this again.');
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS * (1 + Math.random())));
    }
    claim.waiting = false;
    this.#claims.add(claim);
    this.#held += Math.max(0, bytes - claim.bytes);
    claim.bytes = Math.max(bytes, claim.bytes);
  }

  /** A large claim leaves out the small ones that fit their reserve, or they would starve it. */
  #fits(claim: Claim, bytes: number, budget: number): boolean {
    const total = this.#held - claim.bytes + bytes;
    if (total <= budget) return true;
    if (bytes <= SMALL_CLAIM) return false;
    const small = this.#sum((other) => other !== claim && other.bytes <= SMALL_CLAIM);
    return total - Math.min(small, SMALL_RESERVE) <= budget;
  }

  /** Large claims start in order of arrival, or a flow of lesser ones would starve the largest. */
  #jumpsQueue(claim: Claim, bytes: number): boolean {
    if (bytes <= SMALL_CLAIM || claim.bytes > SMALL_CLAIM) return false;
    for (const other of this.#claims) {
      if (other === claim) break;
      if (isWaiting(other)) return true;
    }
    return false;
  }

  /** Waiters that hold memory can block each other for good. The younger gives way. */
  #blocksOlderWaiter(claim: Claim, bytes: number): boolean {
    const isHolder = (other: Claim): boolean => isWaiting(other) && other.bytes > SMALL_CLAIM;
    if (!isHolder(claim)) return false;
    const oldest = [...this.#claims].find(isHolder);
    const stuck = this.#sum((other) => other !== claim && isHolder(other));
    return oldest !== claim && stuck + bytes > LARGE_BUDGET;
  }

  #isQueueFull(): boolean {
    return [...this.#claims].filter(isWaiting).length >= MAX_WAITERS;
  }

  #sum(counts: (claim: Claim) => boolean): number {
    let bytes = 0;
    for (const claim of this.#claims) if (counts(claim)) bytes += claim.bytes;
    return bytes;
  }

  #releaseLapsed(): void {
    const now = Date.now();
    for (const claim of this.#claims) {
      if (now - claim.renewed > LEASE_MS) this.#release(claim);
    }
  }

  #release(claim: Claim): void {
    this.#claims.delete(claim);
    this.#held -= claim.bytes;
    claim.bytes = 0;
  }
}
