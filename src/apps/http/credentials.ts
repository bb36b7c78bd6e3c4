import { LakegateError } from '../../base/errors/error.ts';

/** The key in `Authorization`. Registry clients that know only Basic send it as the password. */
export function presentedKey(request: Request): string {
  const [, scheme, value] =
    /^(bearer|basic) +(.+)$/i.exec(request.headers.get('authorization') ?? '') ?? [];
  if (scheme === undefined || value === undefined) {
    throw new LakegateError('unauthorized', 'Send a key as "Authorization: Bearer KEY".');
  }
  if (scheme.toLowerCase() === 'bearer') return value;
  const pair = Buffer.from(value, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}
