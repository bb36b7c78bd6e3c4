import { LakegateError } from '../../base/errors/error.ts';

interface Credentials {
  readonly user?: string;
  /** A bearer key, or a Basic password. */
  readonly secret: string;
}

/** The key in `Authorization`. Registry clients that know only Basic send it as the password. */
export function presentedKey(request: Request): string {
  const credentials = credentialsOf(request);
  if (credentials) return credentials.secret;
  throw new LakegateError('unauthorized', 'Send a key as "Authorization: Bearer KEY".');
}

/** Segment's SDKs send the key as the Basic user name, with an empty password. */
export function presentedWriteKey(request: Request): string | undefined {
  const { user, secret } = credentialsOf(request) ?? {};
  return (user?.startsWith('lgk_') ? user : secret || user) || undefined;
}

function credentialsOf(request: Request): Credentials | undefined {
  const [, scheme, value] =
    /^(bearer|basic) +(.+)$/i.exec(request.headers.get('authorization') ?? '') ?? [];
  if (scheme === undefined || value === undefined) return undefined;
  if (scheme.toLowerCase() === 'bearer') return { secret: value };
  const pair = Buffer.from(value, 'base64').toString();
  const colon = pair.indexOf(':');
  return { user: pair.slice(0, Math.max(colon, 0)), secret: pair.slice(colon + 1) };
}
