import { MemoryBudget } from '../../src/base/memory.ts';

/** Runs `work` in a scope of its own, and lists what was held after each of its claims. */
export async function claimsOf(work: () => Promise<unknown>): Promise<number[]> {
  const claims: number[] = [];
  const budget = new (class extends MemoryBudget {
    override async take(...args: Parameters<MemoryBudget['take']>): Promise<void> {
      await super.take(...args);
      claims.push(this.held);
    }
  })();
  await budget.open(work);
  return claims;
}

/** Runs `work` in an isolate that refuses to hold `limit` bytes or more, with "No room". */
export function withNoRoom<Result>(work: () => Promise<Result>, limit = 0): Promise<Result> {
  const budget = new MemoryBudget();
  budget.take = async (scope, bytes) => {
    if (budget.held + bytes >= limit) throw new Error('No room');
    budget.add(scope, bytes);
  };
  return budget.open(work);
}
