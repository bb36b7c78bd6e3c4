// Before a sender uses an endpoint, it may ask it to repeat some text. Nothing of that is stored.

import { timingSafeEqual } from 'node:crypto';
import { LakegateError, unlessRefused } from '../../base/errors/error.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import { kindAt, textOf, valueAt } from '../../canonical/walk.ts';
import { sha256 } from '../../lake/digest.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import type { Scheme } from './scheme.ts';

export const MAX_CHALLENGE_BYTES = 4096;

/** The text to repeat, if this signed body is a challenge. */
export function challengeIn({ challenge }: Scheme, body: Uint8Array): string | undefined {
  if (!challenge || !('pointer' in challenge) || body.length > MAX_CHALLENGE_BYTES)
    return undefined;
  const json = unlessRefused(() => canonicalizeRecord(body));
  const textAt = (pointer: string): string | undefined => {
    const value = json && valueAt(json, pointer);
    return value && kindAt(value) === 'string' ? textOf(value) : undefined;
  };
  const isAsked = Object.entries(challenge.when).every(([at, text]) => textAt(at) === text);
  return isAsked ? textAt(challenge.pointer) : undefined;
}

/** The text that a GET asks to have repeated. */
export function challengeOfQuery(
  { secret }: Pick<Pipeline, 'secret'>,
  { challenge }: Scheme,
  query: URLSearchParams
): string {
  if (!challenge || !('query' in challenge)) {
    const message = 'This source takes webhooks by POST, and has no challenge in a query.';
    throw new LakegateError('not_found', message);
  }
  const { token } = challenge;
  const digestOf = (text: string): Uint8Array => Buffer.from(sha256(text));
  if (
    token &&
    !timingSafeEqual(digestOf(query.get(token.query) ?? ''), digestOf(secret(token.secret)))
  ) {
    const message = `The parameter ${token.query} does not hold the source's verification token.`;
    throw new LakegateError('invalid_signature', message);
  }
  const text = query.get(challenge.query) ?? '';
  // Anyone may ask, so the gateway repeats nothing that could pass for a page or a script.
  if (/^[\w.~+/=-]{1,1024}$/.test(text)) return text;
  const message = `The parameter ${challenge.query} must hold up to 1,024 letters, digits and _.~+/=-`;
  throw new LakegateError('invalid_request', message);
}
