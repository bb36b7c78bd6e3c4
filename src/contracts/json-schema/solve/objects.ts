import { having, not, part, type Term } from '../model/term.ts';
import type { Members } from '../model/value.ts';
import { type Outcome, sizeRange, type Tools, valueIn } from './facts.ts';
import type { Facts } from './judge.ts';
import { type Member, ObjectRules } from './object-rules.ts';

const MAX_FILLERS = 100;

export function solveObject(facts: Facts, tools: Tools): Outcome {
  const rules = new ObjectRules(facts, tools);
  const { min, max } = sizeRange(facts);
  // The members that must be present, and what each must meet beyond the rules.
  const present = new Map<string, Term[]>();
  for (const term of having(facts.broken, 'property')) {
    present.set(term.name, [...(present.get(term.name) ?? []), not(part(term))]);
  }
  for (const { name } of having(facts.met, 'required')) present.set(name, present.get(name) ?? []);
  if (Math.max(min, present.size) > max) return 'impossible';

  const value: Members = new Map();
  let isComplete = true;
  const add = ({ name, outcome }: Member): void => {
    const member = valueIn(outcome);
    if (name === undefined || member === undefined) isComplete = false;
    else value.set(name, member);
  };
  for (const [name, extra] of present) {
    const outcome = rules.solve(name, extra);
    if (outcome === 'impossible') return outcome;
    add({ name, outcome });
  }
  for (const term of having(facts.broken, 'members')) {
    const breaker = findBreaker(term, rules, present, present.size < max, tools);
    if (!breaker) return 'impossible';
    add(breaker);
  }
  if (value.size < min) {
    const possible = [...rules.named]
      .map((name) => ({ name, outcome: rules.solve(name) }))
      .filter(({ outcome }) => outcome !== 'impossible');
    if (possible.length < min && !rules.unnamed([], [], [])) return 'impossible';
    for (const member of possible) if (value.size < min && !value.has(member.name)) add(member);
    for (let fillers = 0; value.size < min && isComplete; fillers++) {
      const filler = fillers < MAX_FILLERS && rules.unnamed(value.keys(), [], []);
      if (!filler) return 'unknown';
      add(filler);
    }
  }
  return isComplete ? { value } : 'unknown';
}

/** A member that breaks a rule on many members, unless there can be none. */
function findBreaker(
  term: Term,
  rules: ObjectRules,
  present: ReadonlyMap<string, Term[]>,
  hasRoom: boolean,
  { judge }: Tools
): Member | undefined {
  const breach = not(part(term, 1));
  for (const name of hasRoom ? rules.named : present.keys()) {
    if (judge.meets(part(term), name) === false) continue;
    const outcome = rules.solve(name, [...(present.get(name) ?? []), breach]);
    if (outcome !== 'impossible') return { name, outcome };
  }
  return hasRoom ? rules.unnamed([], [part(term)], [breach]) : undefined;
}
