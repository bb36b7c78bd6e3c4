import { outline, propertiesIn } from '../model/outline.ts';
import {
  ANYTHING,
  enumShape,
  having,
  NOTHING,
  not,
  part,
  type Term,
  type TermOf,
} from '../model/term.ts';
import type { Value } from '../model/value.ts';
import { type Tools, valueIn } from '../solve/facts.ts';
import { nearestBranch } from './branches.ts';
import { type Instance, type Location, Locations } from './location.ts';

/** A demand of the reader that the writer's data may break. */
export interface Breach extends Instance {
  readonly term: Term;
  readonly location: Location;
  /** The property that the breach is about, when it is about its presence. */
  readonly name?: string;
  /** A whole payload that shows it. */
  readonly example: Value | undefined;
}

const MAX_BREACHES = 20;
/** A shared definition is explained at no more of the places that use it. */
const MAX_VISITS = 3;

/** Narrows the failure of a whole schema down to single keywords. */
export class Breaches {
  readonly found: Breach[] = [];
  private readonly locations: Locations;
  /** Keeps a recursive schema from being explained again at each level. */
  private readonly entered = new Set<Term>();
  private readonly visits = new Map<Term, number>();
  private repeats = 0;

  constructor(
    private readonly premises: readonly Term[],
    private readonly tools: Tools
  ) {
    this.locations = new Locations(tools);
  }

  search(writer: Term, reader: Term): void {
    this.visit(reader, this.locations.root(writer, reader));
  }

  private visit(term: Term, location: Location): void {
    const visits = this.visits.get(term) ?? 0;
    if (this.entered.has(term) || visits >= MAX_VISITS || this.found.length >= MAX_BREACHES) {
      this.repeats++;
      return;
    }
    const breach = this.probe(term, location);
    if (!breach) return;
    if (term.parts.length > 0) this.visits.set(term, visits + 1);
    this.entered.add(term);
    this.tools.budget.nested(() => this.descend(breach));
    this.entered.delete(term);
  }

  private probe(term: Term, location: Location): Breach | undefined {
    const outcome = this.tools.solve([...this.premises, not(location.demand(term))]);
    if (outcome === 'impossible') return undefined;
    const example = valueIn(outcome);
    const instances = location.instances(example);
    const failing = instances.find(
      ({ value }) => value !== undefined && !this.tools.judge.meets(term, value)
    );
    return { value: undefined, written: [], ...(failing ?? instances[0]), term, location, example };
  }

  private descend(breach: Breach): void {
    const { term, location } = breach;
    const enter = (inner: Location): void => this.visit(inner.reader, inner);
    if (term.op === 'all') this.halve(term.parts, location);
    else if (term.op === 'property') this.property(breach, term.name, part(term));
    else if (term.op === 'members' && term.keyword === undefined) this.members(breach, term);
    else if (term.op === 'item')
      enter(this.locations.items(location, { op: 'item', index: term.index }, part(term)));
    else if (term.op === 'items')
      enter(this.locations.items(location, { op: 'items', from: term.from }, part(term)));
    else if (term.op === 'if') this.condition(term, location);
    else if (term.op === 'any' || term.op === 'one') this.union(breach);
    else this.found.push(term.op === 'required' ? { ...breach, name: term.name } : breach);
  }

  /** Most parts of a large schema are unchanged, and are cleared by the half. */
  private halve(parts: readonly Term[], location: Location): void {
    const size = parts.length > 8 ? Math.ceil(parts.length / 2) : 1;
    for (let start = 0; start < parts.length; start += size) {
      const some = parts.slice(start, start + size);
      this.visit(
        size > 1 ? this.tools.identities.make({ op: 'all' }, ...some) : (some[0] ?? ANYTHING),
        location
      );
    }
  }

  private property(breach: Breach, name: string, value: Term): void {
    const inner = this.locations.property(breach.location, name, value);
    const isNew = inner.instances(breach.example).every(({ written }) => written.length === 0);
    if (isNew || value.id === NOTHING.id) this.found.push({ ...breach, name });
    else this.visit(value, inner);
  }

  private members({ location, written }: Breach, term: TermOf<'members'>): void {
    const { identities, judge } = this.tools;
    const [names, value] = [part(term), part(term, 1)];
    const declared = [...propertiesIn(written).keys()].filter((name) => judge.meets(names, name));
    for (const name of declared)
      this.visit(identities.make({ op: 'property', name }, value), location);
    const others = identities.make({ op: 'all' }, names, not(identities.make(enumShape(declared))));
    if (value.id === NOTHING.id) {
      const closed = this.probe(identities.make({ op: 'members' }, others, value), location);
      if (closed) this.found.push(closed);
    } else this.visit(value, this.locations.members(location, others, value));
  }

  private condition(term: Term, location: Location): void {
    for (const index of [1, 2]) {
      const only = (inner: Term): Term =>
        this.tools.identities.make(
          { op: 'if' },
          ...[part(term), ANYTHING, ANYTHING].with(index, inner)
        );
      const when = term.keyword ?? `its "if" ${index === 1 ? 'holds' : 'fails'}`;
      this.visit(part(term, index), this.locations.guarded(location, only, when));
    }
  }

  /** Explains the branch that is nearest to the failing value, then looks past that branch. */
  private union(first: Breach): void {
    const { identities } = this.tools;
    const { term, location } = first;
    const before = this.found.length + this.repeats;
    const explained: Term[] = [];
    for (let breach: Breach | undefined = first; breach && explained.length < MAX_BREACHES; ) {
      const nearest = nearestBranch(term.parts, breach, this.tools);
      if (!nearest || explained.some(({ id }) => id === nearest.tag.id)) {
        if (!nearest) this.found.push({ ...breach, term });
        break;
      }
      const others = term.parts.filter((branch) => branch !== nearest.branch);
      const around = (inner: Term): Term =>
        identities.make({ op: 'any' }, inner, not(nearest.tag), ...others);
      this.visit(nearest.branch, {
        ...this.locations.guarded(location, around),
        reader: withinBranch(location, others, this.tools),
      });
      explained.push(nearest.tag);
      breach = this.probe(identities.make({ op: 'any' }, term, ...explained), location);
    }
    if (this.found.length + this.repeats === before) this.found.push(first);
  }
}

/** What the reader says of a place, less the branches that do not apply. */
function withinBranch(location: Location, others: readonly Term[], { identities }: Tools): Term {
  const terms = outline([location.reader], (branch) => !others.includes(branch));
  return identities.make({ op: 'all' }, ...having(terms, 'property'));
}
