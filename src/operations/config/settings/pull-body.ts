import { tokensOf } from '../../../canonical/pointer.ts';
import type { HttpSettings } from './pull-api.ts';

export const BODY_PLACEHOLDER = /\{(\w+)(?::number)?\}/g;
/** In the text at `incremental.param`, it stands for the cursor. */
export const SINCE = '{since}';

/** Search endpoints have a `query` too, which holds words or an object. */
const DOCUMENT = /^(\s|#[^\n]*\n)*((query|mutation|fragment)\b.*\{|\{\s*[\w.#])/s;

export const isGraphql = ({ graphql, body }: HttpSettings): boolean =>
  graphql ??
  (body?.operationName !== undefined ||
    (typeof body?.query === 'string' && DOCUMENT.test(body.query)));

/** Whether a `param` is a JSON Pointer into the body. Any other names a query parameter. */
export const isInBody = ({ body }: HttpSettings, param: string): boolean =>
  body !== undefined && param.startsWith('/');

const countOfSince = (text: string): number => text.split(SINCE).length - 1;

export function* faultsOfBody(settings: HttpSettings): Generator<[key: string, message: string]> {
  const { body, method, paging, incremental, parameters } = settings;
  if (body === undefined) return;
  if (method === 'GET') yield ['method', 'A pull with a body is a POST'];
  const params = [
    ['paging', paging && 'param' in paging ? paging.param : undefined],
    ['incremental', incremental?.param],
    ['incremental', incremental?.until],
  ] as const;
  const { param: from, until } = incremental ?? {};
  if (from === until && until !== undefined)
    yield ['incremental', 'until needs a place of its own'];
  let sinces = 0;
  for (const [key, param] of params) {
    if (param === undefined || !isInBody(settings, param)) continue;
    if (isGraphql(settings) && tokensOf(param)[0] === 'query') {
      yield [
        key,
        'A GraphQL query is never filled in. Point to a variable, as in /variables/since',
      ];
    }
    let value: unknown = body;
    for (const token of tokensOf(param)) {
      const lacksItem = Array.isArray(value) && !(/^\d+$/.test(token) && token in value);
      if (lacksItem || typeof (value ?? {}) !== 'object')
        yield [key, `The body has no place for ${param}`];
      value = Object(value)[token];
    }
    const isInText = typeof value === 'string' && value.includes(SINCE);
    if (isInText && key === 'incremental' && param === from) sinces = countOfSince(value as string);
    if (isInText && incremental?.start === undefined) {
      yield ['incremental', `Set start, which is the first run's ${SINCE}`];
    }
  }
  const filled = JSON.stringify(isGraphql(settings) ? { ...body, query: undefined } : body);
  // Sent as it is, it would ask for other records than were meant.
  if (countOfSince(filled) > sinces && !Object.hasOwn(parameters ?? {}, 'since')) {
    yield [
      'incremental',
      `${SINCE} is filled in only in the text that incremental.param points to`,
    ];
  }
  for (const [whole, used = ''] of filled.matchAll(BODY_PLACEHOLDER)) {
    if (parameters && whole !== SINCE && !Object.hasOwn(parameters, used)) {
      yield ['parameters', `Say where {${used}} comes from`];
    }
  }
}
