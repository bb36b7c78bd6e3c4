import { withMemory } from '../../src/base/memory.ts';
import { type Ask, MemoryBudget } from '../../src/base/memory-budget.ts';

/** Runs `work` in a scope of its own, and lists what was held after each of its claims. */
export async function claimsOf(work: () => Promise<unknown>): Promise<number[]> {
  const claims: number[] = [];
  const budget = new (class extends MemoryBudget {
    override tryTake(ask: Ask): boolean {
      claims.push(this.held + ask.bytes);
      return super.tryTake(ask);
    }
  })();
  await withMemory(work, budget);
  return claims;
}

/** Runs `work` in an isolate that refuses to hold `limit` bytes or more, with "No room". */
export function withNoRoom<Result>(work: () => Promise<Result>, limit = 0): Promise<Result> {
  const budget = new MemoryBudget();
  budget.take = async ({ scope, bytes }) => {
    if (budget.held + bytes >= limit) throw new Error('No room');
    budget.add(scope, bytes);
  };
  return withMemory(work, budget);
}
