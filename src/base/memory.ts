// An isolate has 128 MB for all of its requests and job steps. Each of them runs in a scope, and the
// code that allocates a large buffer claims for it there. Claims add up, and end with their scope.
// Outside a scope, as in the command line, a claim does nothing.

import { AsyncLocalStorage } from 'node:async_hooks';
import { MemoryBudget, Scope } from './memory-budget.ts';
import { MIB } from './units.ts';

/** Covers the buffers of a usual job step, so that its code need claim only for outsized ones. */
const STEP_ALLOWANCE = 32 * MIB;

type Work<Result> = () => Result | Promise<Result>;

const ambient = new AsyncLocalStorage<Scope>();
const isolate = new MemoryBudget();

/** Work that was left to run in the background can outlive the scope that started it. */
function currentScope(): Scope | undefined {
  let scope = ambient.getStore();
  while (scope?.isClosed) scope = scope.parent;
  return scope;
}

/** The scope around this one goes on to hold the `keptBytes` of the result. */
async function runIn<Result>(
  scope: Scope,
  work: Work<Result>,
  keptBytes?: (result: Result) => number
): Promise<Result> {
  try {
    const result = await ambient.run(scope, work);
    if (scope.parent && keptBytes) scope.budget.add(scope.parent, keptBytes(result));
    return result;
  } finally {
    scope.budget.close(scope);
  }
}

/**
 * Runs a request, or any other unit of work, in a scope of its own. Scopes that run side by side
 * wait for each other's memory. None waits for the scopes around it.
 */
export function withMemory<Result>(work: Work<Result>, budget?: MemoryBudget): Promise<Result> {
  const parent = currentScope();
  return runIn(new Scope(budget ?? parent?.budget ?? isolate, parent), work);
}

/**
 * Runs a job's step in a scope that holds `bytes` from the start. Steps together leave room for
 * requests. With 0, a step claims as it goes, and while it is small it never waits for large ones.
 */
export function withAllowance<Result>(work: Work<Result>, bytes = STEP_ALLOWANCE): Promise<Result> {
  const parent = currentScope();
  return runIn(new Scope(parent?.budget ?? isolate, parent, true), async () => {
    await claim(bytes);
    return work();
  });
}

/** Ends the claims of `work` as soon as it is done, apart from the `keptBytes` of its result. */
export async function withScratch<Result>(
  work: Work<Result>,
  keptBytes?: (result: Result) => number
): Promise<Result> {
  const parent = currentScope();
  return parent ? runIn(new Scope(parent.budget, parent), work, keptBytes) : work();
}

/** Holds so many more bytes while `work` runs. */
export function withClaim<Result>(bytes: number, work: Work<Result>): Promise<Result> {
  return withScratch(async () => {
    await claim(bytes);
    return work();
  });
}

/** Holds so many more bytes until the scope ends. Waits for room, or fails with `overloaded`. */
export function claim(bytes: number): Promise<void> {
  return new Claim().resize(bytes);
}

class NoRoomYet extends Error {
  constructor(readonly bytes: number) {
    super('The memory is not free yet');
  }
}

/**
 * For work that learns in synchronous code how much it needs. If that much is not free, `claimNow`
 * throws, and the work starts again once it is. So the work must have no effect but its result.
 */
export async function restartingForMemory<Result>(
  work: (claimNow: (bytes: number) => void) => Promise<Result>
): Promise<Result> {
  const held = new Claim();
  const claimNow = (bytes: number): void => {
    if (!held.tryGrowTo(bytes)) throw new NoRoomYet(bytes);
  };
  for (;;) {
    try {
      return await work(claimNow);
    } catch (error) {
      if (!(error instanceof NoRoomYet)) throw error;
      await held.growTo(error.bytes);
    }
  }
}

/** The claim of one buffer whose size changes. It belongs to the scope that it was made in. */
export class Claim {
  readonly #scope = currentScope();
  #bytes = 0;

  /**
   * Only growth waits. With `expected`, which is all that the request is likely to hold at its
   * peak, it also waits until that peak is sure to fit in its turn.
   */
  async resize(bytes: number, expected?: number): Promise<void> {
    const scope = this.#scope;
    const more = bytes - this.#bytes;
    if (more <= 0) return this.shrinkTo(bytes);
    await scope?.budget.take({ scope, bytes: more, expected });
    this.#bytes += more;
  }

  /** For a buffer that is used again and again, and keeps its largest size. */
  growTo(bytes: number): Promise<void> {
    return this.resize(Math.max(bytes, this.#bytes));
  }

  tryGrowTo(bytes: number): boolean {
    const scope = this.#scope;
    const more = bytes - this.#bytes;
    if (more > 0 && scope && !scope.budget.tryTake({ scope, bytes: more })) return false;
    this.#bytes += Math.max(more, 0);
    return true;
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
