import { enumShape, having, not, part, type Term, typeShape } from '../model/term.ts';
import { type Outcome, type Tools, valueIn } from './facts.ts';
import type { Facts } from './judge.ts';

export interface Member {
  /** Undefined when the member may exist, but no name was found for it. */
  readonly name: string | undefined;
  readonly outcome: Outcome;
}

/** What the facts about an object allow each of its members to be. */
export class ObjectRules {
  /** Every name that a fact mentions. */
  readonly named = new Set<string>();
  readonly absent: ReadonlySet<string>;
  private readonly byName = new Map<string, Term[]>();
  private readonly broad: readonly Term[];

  constructor(
    { met, broken }: Facts,
    private readonly tools: Tools
  ) {
    for (const term of [...met, ...broken]) {
      if (term.op === 'property' || term.op === 'required') this.named.add(term.name);
    }
    for (const term of having(met, 'property')) {
      this.byName.set(term.name, [...(this.byName.get(term.name) ?? []), part(term)]);
    }
    this.absent = new Set(having(broken, 'required').map(({ name }) => name));
    this.broad = having(met, 'members');
  }

  /** A value for the member of this name that also meets `extra`. */
  solve(name: string, extra: readonly Term[] = []): Outcome {
    if (this.absent.has(name)) return 'impossible';
    const applying = this.broad.filter((term) => this.tools.judge.meets(part(term), name));
    const own = this.byName.get(name) ?? [];
    return this.tools.solve([...own, ...applying.map((term) => part(term, 1)), ...extra]);
  }

  /** A member whose name no fact mentions and is not `taken`, unless there can be none. */
  unnamed(
    taken: Iterable<string>,
    names: readonly Term[],
    values: readonly Term[]
  ): Member | undefined {
    const { identities, budget } = this.tools;
    const used = new Set([...this.named, ...taken]);
    budget.spend(used.size * 2);
    const isFresh = [identities.make(typeShape('string')), not(identities.make(enumShape(used)))];
    return this.split([...isFresh, ...names], values, 0);
  }

  /** Tries the name outside and inside each broad rule in turn. */
  private split(
    names: readonly Term[],
    values: readonly Term[],
    index: number
  ): Member | undefined {
    const outcome = this.tools.solve(values);
    const name = outcome === 'impossible' ? outcome : this.tools.solve(names);
    if (name === 'impossible') return undefined;
    const rule = this.broad[index];
    if (!rule) return { name: valueIn(name) as string | undefined, outcome };
    return this.tools.budget.nested(
      () =>
        this.split([...names, not(part(rule))], values, index + 1) ??
        this.split([...names, part(rule)], [...values, part(rule, 1)], index + 1)
    );
  }
}
