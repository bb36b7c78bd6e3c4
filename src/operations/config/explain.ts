import type * as z from 'zod';
import { fixForUnknown, nearest } from './suggest.ts';

type Issue = z.core.$ZodIssue;

export interface Fault {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

const KINDS: Readonly<Record<string, string>> = {
  string: 'text, in quotes if it looks like something else',
  number: 'a number, with no quotes or unit',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, as in [a, b]',
  object: 'settings, indented below it',
  record: 'names and their values, indented below it',
};

/** Words for the faults that a setting has none of its own for. A value may be a secret: none is quoted. */
export function messageFor(issue: z.core.$ZodRawIssue): string | undefined {
  const { input } = issue;
  const lead = input === undefined ? 'This is missing. ' : input === null ? 'This is empty. ' : '';
  if (issue.code === 'invalid_type')
    return `${lead}Give ${KINDS[issue.expected] ?? issue.expected}`;
  if (issue.code === 'invalid_value') return lead + choose(input, issue.values);
  if (issue.code !== 'invalid_union') return undefined;
  const { discriminator, options } = issue as { discriminator?: string; options?: unknown[] };
  if (discriminator && options) return choose(Object(input)[discriminator], options);
  const forms = issue.errors.flatMap(([first]) => (first?.path.length ? [] : [first?.message]));
  return forms.length > 0 ? forms.join('. Or: ') : undefined;
}

function choose(written: unknown, values: readonly unknown[]): string {
  const names = values.map(String);
  const similar = typeof written === 'string' ? nearest(written, names) : undefined;
  return `${similar ? `Did you mean ${similar}? ` : ''}Give one of ${names.join(', ')}`;
}

export function faultsOf(issue: Issue, parent: readonly PropertyKey[] = []): Fault[] {
  const path = [...parent, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `There is no such setting. ${fixForUnknown(path, key)}`,
    }));
  }
  if (issue.code === 'invalid_union') {
    // A setting with a short and a long form: a fault inside the long one shows that it was meant.
    const isInside = (each: Issue): boolean =>
      each.path.length > 0 || each.code === 'unrecognized_keys';
    const [meant] = issue.errors
      .filter((issues) => issues.some(isInside))
      .sort((a, b) => a.length - b.length);
    if (meant) return meant.flatMap((each) => faultsOf(each, path));
  }
  const cause = issue.code === 'invalid_key' ? issue.issues[0] : issue;
  return [{ path, message: (cause ?? issue).message }];
}
