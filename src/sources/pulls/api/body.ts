// The JSON that a pull posts: its `body`, with the parameters, the range and the page filled in.

import { LakegateError } from '../../../base/errors/error.ts';
import { tokensOf } from '../../../canonical/pointer.ts';
import {
  BODY_PLACEHOLDER,
  isGraphql,
  isInBody,
  SINCE,
} from '../../../operations/config/settings/pull-body.ts';
import type { Pull } from '../../../operations/config/settings/pulls.ts';
import type { Values } from '../followers/values.ts';
import { pagingOf } from './paging.ts';

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;

/** JSON that goes into the body as it is, so that no number passes through a double. */
class Verbatim {
  constructor(readonly json: string) {}
}

/** `range` has the values of `incremental.param` and `until`. For a cursor, `at` is JSON. */
export function bodyFor(
  pull: Pull,
  values: Values,
  range: Readonly<Record<string, string | undefined>>,
  at: string | undefined
): string | undefined {
  if (pull.body === undefined) return undefined;
  const body = filled(pull.body, pull, values) as Record<string, unknown>;
  // Braces are GraphQL's own, and a record's text must not become a part of the query.
  if (isGraphql(pull)) body.query = pull.body.query;
  for (const [pointer, value] of Object.entries(range)) {
    if (value === undefined || !isInBody(pull, pointer)) continue;
    change(body, pointer, (given) => rangeValueOf(pull, value, given));
  }
  const paging = pagingOf(pull);
  if (paging && paging.type !== 'link' && isInBody(pull, paging.param)) {
    const json = at ?? ('start' in paging ? String(paging.start) : undefined);
    if (json !== undefined) change(body, paging.param, () => new Verbatim(json));
  }
  return jsonOf(body);
}

/** A copy, with each `{name}` replaced. */
function filled(node: unknown, pull: Pull, values: Values): unknown {
  if (Array.isArray(node)) return node.map((item) => filled(item, pull, values));
  if (typeof node === 'object' && node !== null) {
    const members = Object.entries(node).filter(
      ([key]) => !(node === pull.body && key === 'query' && isGraphql(pull))
    );
    return Object.fromEntries(members.map(([key, value]) => [key, filled(value, pull, values)]));
  }
  if (typeof node !== 'string') return node;
  const valueNamed = (name: string): string | undefined =>
    values[Object.keys(pull.parameters ?? {}).indexOf(name)];
  const number = valueNamed(/^\{(\w+):number\}$/.exec(node)?.[1] ?? '');
  if (number === undefined) {
    return node.replace(BODY_PLACEHOLDER, (whole, name) => valueNamed(name) ?? whole);
  }
  if (NUMBER.test(number)) return new Verbatim(number);
  throw new LakegateError('pull_refused', `A record of ${pull.after} has no number for ${node}.`);
}

/** A cursor is kept as text, so the settings tell whether the source wants a number. */
function rangeValueOf({ incremental }: Pull, value: string, given: unknown): unknown {
  if (typeof given === 'string' && given.includes(SINCE)) return given.split(SINCE).join(value);
  const example = given ?? incremental?.start;
  const isNumber =
    example === undefined ? incremental?.format?.endsWith('seconds') : typeof example === 'number';
  return isNumber && NUMBER.test(value) ? new Verbatim(value) : value;
}

/** Adds the objects on the way that the body lacks. */
function change(body: object, pointer: string, next: (given: unknown) => unknown): void {
  const tokens = tokensOf(pointer);
  let parent = body as Record<string, unknown>;
  for (const [level, token] of tokens.entries()) {
    const given = Object.hasOwn(parent, token) ? parent[token] : undefined;
    const value = level === tokens.length - 1 ? next(given) : (given ?? {});
    Object.defineProperty(parent, token, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
    parent = value as Record<string, unknown>;
  }
}

function jsonOf(node: unknown): string {
  if (node instanceof Verbatim) return node.json;
  if (Array.isArray(node)) return `[${node.map(jsonOf)}]`;
  if (typeof node !== 'object' || node === null) return JSON.stringify(node);
  const members = Object.entries(node).filter(([, value]) => value !== undefined);
  return `{${members.map(([key, value]) => `${JSON.stringify(key)}:${jsonOf(value)}`)}}`;
}
