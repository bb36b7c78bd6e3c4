// An isolate has 128 MB for all of its requests and job steps. Each of them runs in a scope, and the
// code that allocates a large buffer claims for it there. Claims add up, and end with their scope.
// Outside a scope, as in the command line, a claim does nothing.

import { AsyncLocalStorage } from 'node:async_hooks';
import { LakegateError } from './errors/error.ts';
import { MIB } from './units.ts';

/** What large scopes may hold together. Of the 128 MB, code and caches need about 21. */
const LARGE_BUDGET = 92 * MIB;
/** Kept for small scopes on top, so that a large one never shuts them out. */
const SMALL_BUDGET = 6 * MIB;
const SMALL_SCOPE = MIB;

/** Covers the buffers of a usual job step, so that its code need claim only for outsized ones. */
export const STEP_ALLOWANCE = 32 * MIB;

const MAX_WAIT_MS = 10_000;
const POLL_MS = 20;
/** A waiting request takes heap and CPU that no claim counts, so a flood is turned away at once. */
const MAX_WAITERS = 200;
/** A request that the runtime cancels never reaches its `finally`, so its scope lapses. */
const LEASE_MS = 60_000;

interface Scope {
  readonly budget: MemoryBudget;
  readonly parent: Scope | undefined;
  bytes: number;
  renewed: number;
  isClosed: boolean;
  /** Renews the lease. A cancelled request's timers stop with it. */
  heartbeat?: ReturnType<typeof setInterval>;
}

interface Waiter {
  readonly scope: Scope;
  readonly since: number;
}

const ambient = new AsyncLocalStorage<Scope>();

/** Work that was left to run in the background can outlive the scope that started it. */
function currentScope(): Scope | undefined {
  let scope = ambient.getStore();
  while (scope?.isClosed) scope = scope.parent;
  return scope;
}

/** A scope and those around it, none of which can end before it does. */
function lineOf(scope: Scope): Scope[] {
  return scope.parent ? [scope, ...lineOf(scope.parent)] : [scope];
}

function heldBy(scope: Scope | undefined): number {
  return scope ? scope.bytes + heldBy(scope.parent) : 0;
}

function sum(scopes: Iterable<Scope>): number {
  let bytes = 0;
  for (const scope of scopes) bytes += scope.bytes;
  return bytes;
}

/** Counts the bytes that an isolate's scopes hold, and holds back the claims that would not fit. */
export class MemoryBudget {
  /** Oldest first. */
  readonly #scopes = new Set<Scope>();
  readonly #waiters = new Set<Waiter>();
  #held = 0;

  get held(): number {
    return this.#held;
  }

  /** As `withMemory`. The scope around this one goes on to hold `keptBytes` of the result. */
  async open<Result>(
    work: () => Result | Promise<Result>,
    keptBytes?: (result: Result) => number
  ): Promise<Result> {
    const parent = currentScope();
    const scope: Scope = { budget: this, parent, bytes: 0, renewed: 0, isClosed: false };
    try {
      const result = await ambient.run(scope, work);
      if (parent && keptBytes) this.add(parent, keptBytes(result));
      return result;
    } finally {
      if (scope.heartbeat !== undefined) clearInterval(scope.heartbeat);
      this.#drop(scope);
      scope.isClosed = true;
    }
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

  /** Counts so many more bytes once they fit. Fails with `overloaded`. */
  async take(scope: Scope, bytes: number): Promise<void> {
    const waiter = { scope, since: Date.now() };
    try {
      // Polls, because workerd does not let one request wake another.
      while (!this.#fits(scope, bytes) || this.#jumpsQueue(waiter, bytes)) {
        this.#dropLapsed();
        if (this.#isTurnedAway(waiter) || this.#blocksOlderWaiter(scope, bytes)) {
          throw new LakegateError('overloaded', 'Other payloads fill the memory. Send this again.');
        }
        this.#waiters.add(waiter);
        await new Promise((resolve) => setTimeout(resolve, POLL_MS * (1 + Math.random())));
      }
    } finally {
      this.#waiters.delete(waiter);
    }
    this.add(scope, bytes);
  }

  /** A scope that asks for more than there is gets it when no other large one is left. */
  #fits(scope: Scope, bytes: number): boolean {
    if (this.#held + bytes <= LARGE_BUDGET) return true;
    const line = lineOf(scope);
    const others = [...this.#scopes].filter((other) => !line.includes(other));
    const small = sum(others.filter((other) => heldBy(other) <= SMALL_SCOPE));
    const large = Math.min(sum(others) - small, LARGE_BUDGET);
    const own = Math.min(sum(line) + bytes, LARGE_BUDGET);
    return own <= SMALL_SCOPE
      ? large + small + own <= LARGE_BUDGET + SMALL_BUDGET
      : large + Math.max(0, small - SMALL_BUDGET) + own <= LARGE_BUDGET;
  }

  /** Large scopes start in order of arrival, or a flow of lesser ones would starve the largest. */
  #jumpsQueue(waiter: Waiter, bytes: number): boolean {
    const held = heldBy(waiter.scope);
    if (held + bytes <= SMALL_SCOPE || held > SMALL_SCOPE) return false;
    const [first = waiter] = this.#waiters;
    return first !== waiter;
  }

  #isTurnedAway(waiter: Waiter): boolean {
    if (Date.now() - waiter.since > MAX_WAIT_MS) return true;
    const isNew = !this.#waiters.has(waiter) && heldBy(waiter.scope) <= SMALL_SCOPE;
    return isNew && this.#waiters.size >= MAX_WAITERS;
  }

  /** Waiters that hold memory can block each other for good. The younger gives way. */
  #blocksOlderWaiter(scope: Scope, bytes: number): boolean {
    if (heldBy(scope) <= SMALL_SCOPE) return false;
    const line = lineOf(scope);
    const stuck = new Set([...this.#waiters].flatMap((waiter) => lineOf(waiter.scope)));
    const others = [...this.#scopes].filter(
      (other) => stuck.has(other) && !line.includes(other) && heldBy(other) > SMALL_SCOPE
    );
    const oldest = [...this.#scopes].find(
      (each) => others.includes(each) || (line.includes(each) && heldBy(each) > SMALL_SCOPE)
    );
    const isOldest = oldest === undefined || line.includes(oldest);
    return !isOldest && sum(others) + sum(line) + bytes > LARGE_BUDGET;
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

const isolate = new MemoryBudget();

/**
 * Runs a request, or any other unit of work, in a scope of its own. Scopes that run side by side
 * wait for each other's memory. None waits for the scopes around it.
 */
export function withMemory<Result>(work: () => Result | Promise<Result>): Promise<Result> {
  return (currentScope()?.budget ?? isolate).open(work);
}

/**
 * Runs a job's step in a scope that holds `bytes` from the start. A step that knows its input to be
 * small passes less, or 0 to claim as it goes: up to 1 MiB in all, it never waits behind large ones.
 */
export function withAllowance<Result>(
  work: () => Result | Promise<Result>,
  bytes = STEP_ALLOWANCE
): Promise<Result> {
  return withMemory(async () => {
    await claim(bytes);
    return work();
  });
}

/** Ends the claims of `work` as soon as it is done, apart from the `keptBytes` of its result. */
export async function withScratch<Result>(
  work: () => Result | Promise<Result>,
  keptBytes?: (result: Result) => number
): Promise<Result> {
  return currentScope()?.budget.open(work, keptBytes) ?? work();
}

/** Holds so many more bytes while `work` runs. */
export function withClaim<Result>(
  bytes: number,
  work: () => Result | Promise<Result>
): Promise<Result> {
  return withScratch(async () => {
    await claim(bytes);
    return work();
  });
}

/** Holds so many more bytes until the scope ends. Waits for room, or fails with `overloaded`. */
export function claim(bytes: number): Promise<void> {
  return new Claim().resize(bytes);
}

/** The claim of one buffer whose size changes. It belongs to the scope that it was made in. */
export class Claim {
  readonly #scope = currentScope();
  #bytes = 0;

  /** Only growth waits. */
  async resize(bytes: number): Promise<void> {
    const more = bytes - this.#bytes;
    if (more <= 0) return this.shrinkTo(bytes);
    await this.#scope?.budget.take(this.#scope, more);
    this.#bytes += more;
  }

  /** For a buffer that is used again and again, and keeps its largest size. */
  growTo(bytes: number): Promise<void> {
    return this.resize(Math.max(bytes, this.#bytes));
  }

  shrinkTo(bytes: number): void {
    const fewer = this.#bytes - Math.max(bytes, 0);
    if (fewer <= 0) return;
    this.#scope?.budget.add(this.#scope, -fewer);
    this.#bytes -= fewer;
  }
}

/** The size of the buffers that these views keep alive, apart from that of `claimed`. */
export function bytesBeside(claimed: Uint8Array, ...views: Uint8Array[]): number {
  const buffers = new Set(views.map(({ buffer }) => buffer));
  buffers.delete(claimed.buffer);
  return [...buffers].reduce((bytes, { byteLength }) => bytes + byteLength, 0);
}
