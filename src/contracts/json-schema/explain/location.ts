import { pointerTo } from '../../../canonical/pointer.ts';
import { outline, propertiesIn } from '../model/outline.ts';
import { having, part, type Shape, type Term } from '../model/term.ts';
import { listOf, membersOf, type Value } from '../model/value.ts';
import type { Tools } from '../solve/facts.ts';

/** A value inside an example, if there is one, and the writer's terms for it. */
export interface Instance {
  readonly value: Value | undefined;
  readonly written: readonly Term[];
}

/** A place in the data, on the way down through the reader's schema. */
export interface Location {
  /** A JSON Pointer, with `*` for any item or property. */
  readonly path: string;
  /** All that the reader says of this place. */
  readonly reader: Term;
  /** The condition under which the reader's terms apply, in words. */
  readonly when?: string;
  /** The term for the whole payload that demands `term` here, and nothing else. */
  demand(term: Term): Term;
  instances(example: Value | undefined): Instance[];
}

export const pathTo = ({ path }: Location, name: string | number): string => path + pointerTo(name);

/** Makes locations from locations. */
export class Locations {
  constructor(private readonly tools: Tools) {}

  root(writer: Term, reader: Term): Location {
    return {
      path: '',
      reader,
      demand: (term) => term,
      instances: (value) => [this.instance(value, [writer])],
    };
  }

  property(location: Location, name: string, reader: Term): Location {
    return this.inside(
      location,
      pathTo(location, name),
      reader,
      { op: 'property', name },
      [],
      ({ value, written }) => {
        const applying = having(written, 'members').filter((term) =>
          this.tools.judge.meets(part(term), name)
        );
        const terms = propertiesIn(written).get(name) ?? applying.map((term) => part(term, 1));
        return [this.instance(membersOf(value).get(name), terms)];
      }
    );
  }

  members(location: Location, names: Term, reader: Term): Location {
    return this.inside(
      location,
      `${location.path}/*`,
      reader,
      { op: 'members' },
      [names],
      ({ value, written }) => {
        const terms = having(written, 'members').map((term) => part(term, 1));
        return [...membersOf(value).values(), undefined].map((member) =>
          this.instance(member, terms)
        );
      }
    );
  }

  items(
    location: Location,
    shape: Extract<Shape, { op: 'item' | 'items' }>,
    reader: Term
  ): Location {
    const [first, end] = shape.op === 'item' ? [shape.index, shape.index + 1] : [shape.from];
    const path = shape.op === 'item' ? pathTo(location, first) : `${location.path}/*`;
    return this.inside(location, path, reader, shape, [], ({ value, written }) =>
      [...listOf(value).slice(first, end), undefined].map((item, offset) => {
        const index = first + offset;
        const terms = written.filter((term) =>
          term.op === 'item' ? term.index === index : term.op === 'items' && term.from <= index
        );
        return this.instance(
          item,
          terms.map((term) => part(term))
        );
      })
    );
  }

  /** The same place, with demands that count only as a part of `around`. */
  guarded(location: Location, around: (term: Term) => Term, when = location.when): Location {
    return { ...location, when, demand: (term) => location.demand(around(term)) };
  }

  private inside(
    location: Location,
    path: string,
    reader: Term,
    shape: Shape,
    before: Term[],
    step: (instance: Instance) => Instance[]
  ): Location {
    return {
      path,
      reader,
      when: location.when,
      demand: (term) => location.demand(this.tools.identities.make(shape, ...before, term)),
      instances: (example) => location.instances(example).flatMap(step),
    };
  }

  private instance(value: Value | undefined, terms: readonly Term[]): Instance {
    const written = outline(
      terms,
      (branch) => value === undefined || this.tools.judge.meets(branch, value) !== false
    );
    this.tools.budget.spend(written.length);
    return { value, written };
  }
}
