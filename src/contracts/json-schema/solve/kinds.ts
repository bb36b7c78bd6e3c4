import { having, subjectOf, type Term } from '../model/term.ts';
import { KINDS, type Kind, type Value } from '../model/value.ts';
import { solveArray } from './arrays.ts';
import type { Outcome, Tools } from './facts.ts';
import type { Facts } from './judge.ts';
import { solveNumber } from './numbers.ts';
import { solveObject } from './objects.ts';
import { solveString } from './strings.ts';

type KindSolver = (facts: Facts, tools: Tools) => Outcome;

const among =
  (values: Iterable<Value>): KindSolver =>
  (facts, { judge }) => {
    let outcome: Outcome = 'impossible';
    for (const value of values) {
      const verdict = judge.fits(facts, value);
      if (verdict) return { value };
      if (verdict === undefined) outcome = { value };
    }
    return outcome;
  };

const SOLVERS: Record<Kind, KindSolver> = {
  number: solveNumber,
  string: solveString,
  boolean: among([true, false]),
  null: among([null]),
  object: solveObject,
  array: solveArray,
};

/** Looks for a value of any kind that fits the facts and, if they list values, `choices` too. */
export function solveFacts(facts: Facts, choices: readonly Term[], tools: Tools): Outcome {
  tools.budget.spend(10 + 2 * (facts.met.length + facts.broken.length));
  const [listed] = having(facts.met, 'enum').sort((a, b) => a.values.size - b.values.size);
  if (listed)
    return among(listed.values.values())({ ...facts, met: [...facts.met, ...choices] }, tools);
  let outcome: Outcome = 'impossible';
  for (const kind of KINDS) {
    const relevant = factsAbout(kind, facts);
    const next = relevant ? SOLVERS[kind](relevant, tools) : 'impossible';
    if (typeof next !== 'string') return next;
    if (next === 'unknown') outcome = next;
  }
  return outcome;
}

/** The facts that bear on one kind of value, unless they rule that kind out. */
function factsAbout(kind: Kind, { met, broken }: Facts): Facts | undefined {
  if (met.some((term) => term.op === 'type' && !term.kinds.includes(kind))) return undefined;
  const cannotBreak = (term: Term): boolean =>
    term.op === 'type'
      ? term.kinds.includes(kind) && !(term.integer && kind === 'number')
      : (subjectOf(term) ?? kind) !== kind;
  if (broken.some(cannotBreak)) return undefined;
  return { met: met.filter((term) => (subjectOf(term) ?? kind) === kind), broken };
}
