import Big from 'big.js';
import { isMultiple, parseDecimal } from '../../validation/runtime/decimal.ts';
import { formats } from '../../validation/runtime/formats.ts';
import type { Budget } from '../model/budget.ts';
import { part, subjectOf, type Term } from '../model/term.ts';
import {
  isInteger,
  kindOf,
  listOf,
  type Members,
  membersOf,
  sizeOf,
  textOf,
  type Value,
} from '../model/value.ts';
import { Patterns } from './patterns.ts';

/** Terms without alternatives that a value must meet, and others that it must break. */
export interface Facts {
  readonly met: readonly Term[];
  readonly broken: readonly Term[];
}

/** Undefined where only the validator can tell. */
export type Verdict = boolean | undefined;

const opposite = (verdict: Verdict): Verdict => (verdict === undefined ? undefined : !verdict);

function every<T>(items: Iterable<T>, test: (item: T) => Verdict): Verdict {
  let verdict: Verdict = true;
  for (const item of items) {
    const next = test(item);
    if (next === false) return false;
    if (next === undefined) verdict = undefined;
  }
  return verdict;
}

/** Whether the number of true verdicts lies in a range, whatever the undefined ones are. */
function countIn(verdicts: Verdict[], least: number, most: number): Verdict {
  const sure = verdicts.filter((verdict) => verdict === true).length;
  const possible = verdicts.filter((verdict) => verdict !== false).length;
  if (possible < least || sure > most) return false;
  return sure >= least && possible <= most ? true : undefined;
}

/** Tells whether a value meets a term. */
export class Judge {
  readonly patterns: Patterns;

  constructor(private readonly budget: Budget) {
    this.patterns = new Patterns(budget);
  }

  fits({ met, broken }: Facts, value: Value): Verdict {
    const breaks = every(broken, (term) => opposite(this.meets(term, value)));
    return breaks === false ? false : every([this.meetsAll(met, value), breaks], (each) => each);
  }

  meetsAll(terms: readonly Term[], value: Value): Verdict {
    return every(terms, (term) => this.meets(term, value));
  }

  meets(term: Term, value: Value): Verdict {
    const subject = subjectOf(term);
    if (subject && subject !== kindOf(value)) return true;
    return this.budget.nested(() => this.verdict(term, value));
  }

  private verdict(term: Term, value: Value): Verdict {
    const inner = (item: Value | undefined, index = 0): Verdict =>
      item === undefined || this.meets(part(term, index), item);
    switch (term.op) {
      case 'all':
        return this.meetsAll(term.parts, value);
      case 'any':
        return opposite(every(term.parts, (branch) => opposite(this.meets(branch, value))));
      case 'one':
        return countIn(
          term.parts.map((branch) => this.meets(branch, value)),
          1,
          1
        );
      case 'not':
        return opposite(inner(value));
      case 'if': {
        const condition = inner(value);
        return condition === undefined ? undefined : inner(value, condition ? 1 : 2);
      }
      case 'type':
        return (
          term.kinds.includes(kindOf(value)) &&
          !(term.integer && value instanceof Big && !isInteger(value))
        );
      case 'enum':
        return term.values.has(this.text(value));
      case 'bound': {
        const order = (value as Big).cmp(term.limit);
        return order === 0 ? !term.exclusive : order > 0 === (term.side === 'min');
      }
      case 'multipleOf':
        this.budget.spend(10 + term.factor.c.length);
        return isMultiple(parseDecimal(`${value}`), parseDecimal(`${term.factor}`));
      case 'size': {
        const size = sizeOf(value as string | Value[] | Members);
        this.budget.spend(size >> 5);
        return term.side === 'min' ? size >= term.limit : size <= term.limit;
      }
      case 'pattern':
        return this.patterns.get(term.source).matcher.test(value as string);
      case 'format':
        this.budget.spend((value as string).length >> 2);
        return formats.get(term.name)?.(value as string);
      case 'required':
        return membersOf(value).has(term.name);
      case 'property':
        return inner(membersOf(value).get(term.name));
      case 'members':
        return every(membersOf(value), ([name, member]) => {
          const applies = inner(name);
          if (applies === false) return true;
          return applies ? inner(member, 1) : inner(member, 1) || undefined;
        });
      case 'item':
        return inner(listOf(value)[term.index]);
      case 'items':
        return every(listOf(value).slice(term.from), inner);
      case 'count':
        return countIn(
          listOf(value).map((item) => inner(item)),
          term.least,
          Number.POSITIVE_INFINITY
        );
      case 'unique':
        return new Set(listOf(value).map((item) => this.text(item))).size === listOf(value).length;
      case 'opaque':
        return undefined;
    }
  }

  private text(value: Value): string {
    const text = textOf(value);
    this.budget.spend(text.length >> 4);
    return text;
  }
}
