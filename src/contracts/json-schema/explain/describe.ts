import type { Incompatibility, SchemaChange } from '../../language.ts';
import { marksIn, outline, propertiesIn } from '../model/outline.ts';
import { having, NOTHING, part, type Term } from '../model/term.ts';
import { kindOf, membersOf, textOf } from '../model/value.ts';
import type { Judge } from '../solve/judge.ts';
import type { Breach } from './breaches.ts';
import { pathTo } from './location.ts';
import { type Limit, listed, quoted, spelled, typesIn } from './phrases.ts';
import { renameIn } from './renames.ts';
import { type Fault, RULES } from './rules.ts';

type Direction = SchemaChange['direction'];

/** What the reader does, and what the writer does instead: the two halves of a message. */
type Contrast = readonly [fault: Fault, reader: string, writer: string];

export function incompatibility(
  fault: Fault,
  direction: Direction,
  path: string,
  message: string
): Incompatibility {
  const [backward, forward = backward] = RULES[fault];
  const [rule, remedy] = direction === 'backward' ? backward : forward;
  return { path: path || '/', rule, message, remedy };
}

export function describe(breach: Breach, direction: Direction, judge: Judge): Incompatibility {
  const { location, name } = breach;
  const isBackward = direction === 'backward';
  const [fault, reads, writes] = contrast(breach, judge);
  const [reader, writer] = isBackward ? ['new', 'earlier'] : ['earlier', 'new'];
  const when = location.when ? ` when ${location.when}` : '';
  const message = `The ${reader} version ${reads}${when}, but the ${writer} version ${writes}.`;
  const rename = name === undefined ? undefined : renameIn(breach);
  if (!rename)
    return incompatibility(
      fault,
      direction,
      name === undefined ? location.path : pathTo(location, name),
      message
    );
  const [from, to] = isBackward ? [rename.written, rename.read] : [rename.read, rename.written];
  const guess = `${quoted(from)} seems to have been renamed to ${quoted(to)}.`;
  return incompatibility('renamed', direction, pathTo(location, from), `${guess} ${message}`);
}

function contrast(breach: Breach, judge: Judge): Contrast {
  const { term, written } = breach;
  if (term.id === NOTHING.id)
    return ['other', 'allows no value here', `allows ${typesIn(written)}`];
  switch (term.op) {
    case 'required': {
      const writes = propertiesIn(written).has(term.name)
        ? 'lets it be absent'
        : 'does not have it';
      return ['required', `requires ${quoted(term.name)}`, writes];
    }
    case 'property':
      return part(term).id === NOTHING.id
        ? ['forbidden', `forbids ${quoted(term.name)}`, 'allows it']
        : [
            'undeclared',
            `declares ${quoted(term.name)} as ${typesIn(outline(term.parts))}`,
            'is open, and so allows any value under that name',
          ];
    case 'members':
      return term.keyword
        ? ['names', 'limits property names', 'allows others']
        : ['closed', 'forbids properties that it does not declare', 'allows them'];
    case 'type':
      return ['type', `takes only ${typesIn([term])}`, `allows ${typesIn(written)}`];
    case 'enum': {
      const earlier = having(written, 'enum').flatMap(({ values }) => [...values.values()]);
      const lost = earlier.filter((value) => !term.values.has(textOf(value)));
      return [
        'enum',
        `takes only ${listed([...term.values.values()])}`,
        `allows ${listed(lost) || 'other values'}`,
      ];
    }
    case 'bound':
    case 'size':
    case 'multipleOf':
      return ['limit', ...limits(term, written)];
    case 'pattern':
    case 'format':
      return ['text', ...limits(term, written)];
    case 'any':
    case 'one':
      return union(breach, judge);
    case 'unique':
      return ['other', 'has uniqueItems', 'allows repeated items'];
    default: {
      const keyword = term.keyword ?? (term.op === 'count' ? 'contains' : term.op);
      return ['other', `rules values out with "${keyword}"`, 'allows some of them'];
    }
  }
}

function limits(term: Limit, written: readonly Term[]): [string, string] {
  const sideOf = (each: Term): string | undefined => ('side' in each ? each.side : undefined);
  const earlier = having(written, term.op).find((each) => sideOf(each) === sideOf(term));
  return [`has ${spelled(term)}`, earlier ? `has ${spelled(earlier)}` : 'has no such rule'];
}

function union({ term, value }: Breach, judge: Judge): Contrast {
  if (value === undefined) return ['branch', 'has a union', 'allows values that may not fit it'];
  if (term.parts.filter((branch) => judge.meets(branch, value)).length > 1) {
    return [
      'overlap',
      'takes only values that fit exactly one branch of its "oneOf"',
      'allows a value that fits several',
    ];
  }
  const read = outline([term]);
  const mark = [...marksIn(read).values()].find(({ term }) => !judge.meets(term, value))?.term;
  if (mark) {
    const tag = quoted(membersOf(value).get(mark.name) ?? null);
    return ['branch', `has no branch in which ${quoted(mark.name)} is ${tag}`, 'allows that'];
  }
  const isKindTaken = read.some(
    (each) => each.op === 'enum' || (each.op === 'type' && each.kinds.includes(kindOf(value)))
  );
  return isKindTaken
    ? ['branch', `has no branch for ${quoted(value)}`, 'allows it']
    : ['type', `takes only ${typesIn(read)}`, `allows ${kindOf(value)}`];
}
