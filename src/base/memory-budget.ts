// Decides which claims on an isolate's memory fit now, and which must wait. memory.ts is the way in.

import { LakegateError } from './errors/error.ts';
import { MIB } from './units.ts';

/** A part of the memory, and the scopes that draw on it. */
interface Pool {
  readonly bytes: number;
  has(scope: Scope): boolean;
}

interface Cache {
  readonly calculatedSize: number;
}

const caches: Cache[] = [];

/** For a cache that is mostly small and can grow large. What it holds is taken from the pools. */
export function counted<Counted extends Cache>(cache: Counted): Counted {
  caches.push(cache);
  return cache;
}

const lessCaches = (bytes: number, has: Pool['has']): Pool => ({
  get bytes() {
    return caches.reduce((left, { calculatedSize }) => left - calculatedSize, bytes);
  },
  has,
});

/** Of the 128 MB, code and the caches that are not `counted` need about 21. */
const ALL = lessCaches(92 * MIB, () => true);
const REQUESTS: Pool = { bytes: 76 * MIB, has: ({ isStep }) => !isStep };
/** A step can wait long for a slow party, so steps together leave room for a 10 MiB request. */
const STEPS = lessCaches(68 * MIB, ({ isStep }) => isStep);

/** Kept for small scopes on top of each pool, so that large ones never shut them out. */
const SMALL_RESERVE = 6 * MIB;
const SMALL_SCOPE = 2 * MIB;

const MAX_WAIT_MS = 10_000;
const POLL_MS = 10;
/** A waiting request takes heap and CPU that no claim counts, so a flood is turned away at once. */
const MAX_WAITERS = 200;
/** A request that the runtime cancels never reaches its `finally`, so its scope lapses. */
const LEASE_MS = 60_000;

/** Orders scopes and waiters, since a Worker's clock stands still between I/O. */
let sequence = 0;

/** The claims of one unit of work. It never waits for the scopes around it, which outlast it. */
export class Scope {
  /** The request or step that it is a part of. */
  readonly root: Scope;
  readonly isStep: boolean;
  readonly opened = sequence++;
  bytes = 0;
  /** What a root is likely to hold at its peak, if it has said. */
  expected = 0;
  renewed = 0;
  isClosed = false;
  /** Renews the lease. A cancelled request's timers stop with it. */
  heartbeat: ReturnType<typeof setInterval> | undefined;

  constructor(
    readonly budget: MemoryBudget,
    readonly parent?: Scope,
    isStep = false
  ) {
    this.root = parent?.root ?? this;
    this.isStep = isStep || (parent?.isStep ?? false);
  }

  /** With the scopes around it. */
  get held(): number {
    return this.bytes + (this.parent?.held ?? 0);
  }

  get isLarge(): boolean {
    return Math.max(this.held, this.root.expected) > SMALL_SCOPE;
  }

  isWithin(other: Scope): boolean {
    return this === other || (this.parent?.isWithin(other) ?? false);
  }
}

export interface Ask {
  readonly scope: Scope;
  /** How many more. */
  readonly bytes: number;
  readonly expected?: number | undefined;
}

interface Waiter extends Ask {
  readonly since: number;
  readonly arrived: number;
}

export class MemoryBudget {
  readonly #scopes = new Set<Scope>();
  /** Oldest first. */
  readonly #waiters = new Set<Waiter>();
  #held = 0;

  get held(): number {
    return this.#held;
  }

  /** Counts so many more bytes, or fewer, whether they fit or not. */
  add(scope: Scope, bytes: number): void {
    if (scope.isClosed) return;
    const change = Math.max(bytes, -scope.bytes);
    scope.bytes += change;
    this.#held += change;
    this.#scopes.add(scope);
    scope.renewed = Date.now();
    if (scope.bytes <= SMALL_SCOPE) return;
    scope.heartbeat ??= setInterval(() => this.add(scope, 0), LEASE_MS / 3);
  }

  /** Counts the bytes if they fit now. */
  tryTake(ask: Ask): boolean {
    const most = this.#held + Math.max(ask.bytes, ask.expected ?? 0);
    const isRoomy = most <= STEPS.bytes && this.#waiters.size === 0;
    if (!isRoomy && !this.#admits(ask, [...this.#scopes])) return false;
    ask.scope.root.expected = ask.expected ?? ask.scope.root.expected;
    this.add(ask.scope, ask.bytes);
    return true;
  }

  /** Counts the bytes once they fit. Fails with `overloaded`. */
  async take(ask: Ask): Promise<void> {
    if (this.tryTake(ask)) return;
    const waiter = { ...ask, since: Date.now(), arrived: sequence++ };
    this.#dropLapsed();
    if (this.#waiters.size >= MAX_WAITERS && ask.scope.held <= SMALL_SCOPE) throw overloaded();
    this.#waiters.add(waiter);
    try {
      do {
        if (Date.now() - waiter.since > MAX_WAIT_MS || this.#mustGiveWay(waiter))
          throw overloaded();
        // Polls, because workerd does not let one request wake another.
        const pollMs = POLL_MS + this.#waiters.size / 2;
        await new Promise((resolve) => setTimeout(resolve, pollMs * (1 + Math.random())));
        this.#dropLapsed();
      } while (!this.tryTake(waiter));
    } finally {
      this.#waiters.delete(waiter);
    }
  }

  close(scope: Scope): void {
    if (scope.heartbeat !== undefined) clearInterval(scope.heartbeat);
    this.#drop(scope);
    scope.isClosed = true;
  }

  /** Whether a claim could be granted if only these scopes held memory. */
  #admits(ask: Ask, scopes: readonly Scope[]): boolean {
    const others = scopes.filter((other) => !ask.scope.isWithin(other));
    const pool = ask.scope.isStep ? STEPS : REQUESTS;
    if (!fits(ask, others, ALL) || !fits(ask, others, pool)) return false;
    if (!isLarge(ask)) return true;
    const waiting = new Set([...this.#waiters].map(({ scope }) => scope.root));
    return (
      canFinish(ask, others, pool, waiting) &&
      [ALL, pool].every((it) => this.#isFair(ask, others, it))
    );
  }

  /**
   * A scope may pass an older waiter only while there will be room for both, once the scopes from
   * before have ended. So lesser claims go ahead, and yet never starve a greater one.
   */
  #isFair(ask: Ask, others: readonly Scope[], pool: Pool): boolean {
    if (ask.scope.held > SMALL_SCOPE) return true;
    for (const waiter of this.#waiters) {
      if (waiter.arrived > ask.scope.opened) break;
      if (!pool.has(waiter.scope) || waiter.scope.root === ask.scope.root) continue;
      const passed = others.filter(
        (it) => it.opened > waiter.arrived && it.isLarge && pool.has(it)
      );
      if (totalOf(waiter) + sum(passed) + totalOf(ask) > pool.bytes) return false;
    }
    return true;
  }

  /** Waiters that hold memory can block each other for good. The youngest gives way. */
  #mustGiveWay(waiter: Waiter): boolean {
    const holders = [...this.#waiters].filter(({ scope }) => scope.held > SMALL_SCOPE);
    const isYoungest = holders.every(({ scope }) => scope.opened <= waiter.scope.opened);
    if (!isYoungest || holders.length < 2 || !holders.includes(waiter)) return false;
    const stuck = [...this.#scopes].filter((it) => holders.some(({ scope }) => scope.isWithin(it)));
    return !holders.some((holder) => this.#admits(holder, stuck));
  }

  #dropLapsed(): void {
    const now = Date.now();
    for (const scope of this.#scopes) if (now - scope.renewed > LEASE_MS) this.#drop(scope);
    for (const waiter of this.#waiters) {
      if (now - waiter.since > MAX_WAIT_MS) this.#waiters.delete(waiter);
    }
  }

  #drop(scope: Scope): void {
    this.#scopes.delete(scope);
    this.#held -= scope.bytes;
    scope.bytes = 0;
  }
}

function totalOf({ scope, bytes }: Ask): number {
  return scope.held + bytes;
}

function isLarge(ask: Ask): boolean {
  return Math.max(totalOf(ask), ask.expected ?? ask.scope.root.expected) > SMALL_SCOPE;
}

function sum(scopes: readonly Scope[]): number {
  return scopes.reduce((bytes, scope) => bytes + scope.bytes, 0);
}

/** A scope that asks for more than a pool has gets it when no other large one is left there. */
function fits(ask: Ask, others: readonly Scope[], pool: Pool): boolean {
  const small = sum(others.filter((other) => pool.has(other) && !other.isLarge));
  const large = Math.min(sum(others.filter(pool.has)) - small, pool.bytes);
  const own = Math.min(totalOf(ask), pool.bytes);
  return isLarge(ask)
    ? large + Math.max(0, small - SMALL_RESERVE) + own <= pool.bytes
    : large + small + own <= pool.bytes + SMALL_RESERVE;
}

/**
 * The banker's algorithm. Bodies that all arrive at once could fill the memory, and leave none the
 * room to be worked on. So one grows only if it can reach its peak after those that can reach theirs.
 */
function canFinish(ask: Ask, others: readonly Scope[], pool: Pool, waiting: Set<Scope>): boolean {
  const { scope, expected } = ask;
  if (expected === undefined) return true;
  const held = new Map<Scope, number>();
  for (const { root, bytes } of others.filter((it) => pool.has(it) && it.isLarge)) {
    if (root !== scope.root) held.set(root, (held.get(root) ?? 0) + bytes);
  }
  const lacks = (peak: number, bytes: number): number => Math.min(peak, pool.bytes) - bytes;
  const rivals = [...held].map(([root, bytes]) => ({
    root,
    bytes,
    more: lacks(root.expected, bytes),
  }));
  let free = pool.bytes - totalOf(ask) - rivals.reduce((all, { bytes }) => all + bytes, 0);
  let isFurthest = scope.held > 0;
  for (const { root, bytes, more } of rivals.sort((a, b) => a.more - b.more)) {
    if (more <= free) free += bytes;
    else isFurthest &&= waiting.has(root) && bytes <= scope.held;
  }
  // Bodies of unknown length raise what they expect, so all may come to wait. One must go on.
  return isFurthest || lacks(expected, totalOf(ask)) <= free;
}

function overloaded(): LakegateError {
  return new LakegateError('overloaded', 'Other payloads fill the memory. Send this again.');
}
