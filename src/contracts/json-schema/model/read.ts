import type { SchemaText } from '../../../formats/schema-text.ts';
import { ExactNumbers } from '../../validation/runtime/exact-numbers.ts';
import { readDocuments } from '../../validation/schema/documents.ts';
import {
  type FlatKeywords,
  type FlatSchema,
  targetOf,
} from '../../validation/schema/flat-schema.ts';
import { flatten } from '../../validation/schema/flatten.ts';
import { applicatorsOf, type TermSource } from './applicators.ts';
import { assertionsOf, countOf } from './assertions.ts';
import type { Budget } from './budget.ts';
import { ANYTHING, draft, NOTHING, type Term } from './term.ts';
import { unevaluatedOf } from './unevaluated.ts';

/**
 * Turns a schema into draft terms. It starts from the validator's own flat form, so that the two
 * cannot disagree on drafts, references or annotations.
 */
export class Reader implements TermSource {
  private readonly numbers = new ExactNumbers();
  private readonly definitions: readonly FlatSchema[];
  private readonly terms = new Map<FlatKeywords, Term>();

  constructor(
    schema: SchemaText,
    readonly budget: Budget
  ) {
    this.definitions = flatten(readDocuments(schema, this.numbers));
  }

  read(): Term {
    const root = this.term(this.definitions[0] ?? true);
    for (const [schema, term] of this.terms) {
      term.parts = [
        ...assertionsOf(schema, this.numbers),
        ...applicatorsOf(schema, this),
        ...unevaluatedOf(schema, this),
      ];
    }
    return root;
  }

  term(schema: FlatSchema = true): Term {
    if (typeof schema === 'boolean') return schema ? ANYTHING : NOTHING;
    const term = this.terms.get(schema) ?? draft({ op: 'all' });
    this.terms.set(schema, term);
    return term;
  }

  conjuncts({ $ref, allOf = [] }: FlatKeywords): readonly FlatSchema[] {
    return $ref === undefined ? allOf : [targetOf($ref, this.definitions), ...allOf];
  }

  count(limit: number): number {
    return countOf(limit, this.numbers);
  }
}
