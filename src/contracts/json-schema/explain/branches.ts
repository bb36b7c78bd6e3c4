import {
  certainIn,
  type Mark,
  marksDiffer,
  marksIn,
  outline,
  propertiesIn,
  unionIn,
} from '../model/outline.ts';
import { having, type Term, typeShape } from '../model/term.ts';
import { kindOf, membersOf, type Value } from '../model/value.ts';
import type { Tools } from '../solve/facts.ts';
import type { Instance } from './location.ts';

export interface NearestBranch {
  readonly branch: Term;
  /** The values meant for this branch: by kind, discriminator and the writer's own branch. */
  readonly tag: Term;
}

/** A failing value, with the names and discriminators that the writer declares for it. */
interface Written {
  readonly value: Value;
  readonly names: ReadonlySet<string>;
  readonly marks: ReadonlyMap<string, Mark>;
}

interface Fit {
  readonly marks: readonly Term[];
  readonly distance: number;
}

/** A discriminator that matches outweighs any number of other differences. */
const MARK_WEIGHT = 10_000;

/** The branch of a union that a failing value was most likely meant for. */
export function nearestBranch(
  branches: readonly Term[],
  { value, written }: Instance,
  tools: Tools
): NearestBranch | undefined {
  const { judge, identities } = tools;
  if (value === undefined || branches.some((branch) => judge.meets(branch, value)))
    return undefined;
  const writer = { value, names: new Set(propertiesIn(written).keys()), marks: marksIn(written) };
  const [nearest] = branches
    .flatMap((branch) => fitsOf([branch], writer, tools).map((fit) => ({ branch, ...fit })))
    .sort((a, b) => a.distance - b.distance);
  if (!nearest) return undefined;
  const chosen = new Set(written);
  const taken = written.flatMap(({ op, parts }) =>
    op === 'any' || op === 'one' ? parts.filter((each) => chosen.has(each)) : []
  );
  const kind = identities.make(typeShape(kindOf(value)));
  const tag = identities.make({ op: 'all' }, kind, ...nearest.marks, ...taken);
  return { branch: nearest.branch, tag };
}

/** How near a branch is, or each branch inside it. */
function fitsOf(branch: readonly Term[], writer: Written, tools: Tools): Fit[] {
  const { value, names } = writer;
  const { judge, budget } = tools;
  const terms = certainIn(branch);
  budget.spend(terms.length + names.size);
  const union = unionIn(terms);
  if (union) {
    const shared = terms.filter((term) => term !== union);
    return union.parts.flatMap((inner) =>
      budget.nested(() => fitsOf([...shared, inner], writer, tools))
    );
  }
  const marked = marksIn(terms);
  const marks = Array.from(marked.values(), ({ term }) => term);
  const isForOthers =
    marksDiffer(writer.marks, marked) ||
    having(terms, 'type').some(({ kinds }) => !kinds.includes(kindOf(value))) ||
    having(terms, 'enum').some(({ values }) => values.size === 1) ||
    marks.some((mark) => !judge.meets(mark, value));
  if (isForOthers) return [];
  const own = [...propertiesIn(outline(terms)).keys()];
  const common = own.filter((name) => names.has(name)).length;
  const faults = terms.filter((term) => !judge.meets(term, value)).length;
  const matched = marks.filter(({ name }) => membersOf(value).has(name)).length;
  return [
    {
      marks,
      distance: faults + 4 * (own.length + names.size - 2 * common) - MARK_WEIGHT * matched,
    },
  ];
}
