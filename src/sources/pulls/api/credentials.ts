import { sha256 } from '../../../lake/digest.ts';
import type { Auth } from '../../../operations/config/settings/pull-api.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import {
  type AccessToken,
  accessTokenIn,
  basic,
  noAccessToken,
  type OAuth,
  type Post,
  requestGrant,
} from './grant.ts';
import type { Mask } from './mask.ts';
import { RefreshTokens } from './refresh.ts';

export interface Credentials {
  readonly headers?: Record<string, string>;
  readonly query?: Record<string, string>;
  /** Drops an access token that the source has refused, so that the next request gets a new one. */
  forget?(): unknown;
}

/** In memory only, one for each OAuth client of the configuration. */
const tokens = new Map<string, AccessToken & { secretDigest: string }>();

const keyOf = (auth: Auth): string => sha256(JSON.stringify(auth));

/** Tells `mask` of each secret. */
export async function credentialsOf(
  runtime: Runtime,
  auth: Auth | undefined,
  mask: Mask,
  post: Post
): Promise<Credentials> {
  if (auth === undefined) return {};
  const secret = runtime.secret(auth.secret);
  mask.add('key', secret);
  if (auth.type === 'query') return { query: { [auth.name]: secret } };
  if (auth.type === 'header') return { headers: { [auth.name]: (auth.prefix ?? '') + secret } };
  if (auth.type === 'oauth') {
    const stored = auth.refreshToken && new RefreshTokens(runtime, auth, auth.refreshToken);
    const token = await (stored
      ? stored.accessToken(secret, mask, post)
      : tokenOf(runtime, auth, secret, post));
    mask.add('token', token);
    return {
      headers: { authorization: `Bearer ${token}` },
      forget: () => (stored ? stored.forget(token) : tokens.delete(keyOf(auth))),
    };
  }
  let token = secret;
  if (auth.type === 'basic') {
    token = auth.username === undefined ? basic(secret, '') : basic(auth.username, secret);
  }
  mask.add('token', token);
  return { headers: { authorization: `${auth.type === 'basic' ? 'Basic' : 'Bearer'} ${token}` } };
}

/** The client credentials grant of RFC 6749, section 4.4. */
async function tokenOf(runtime: Runtime, auth: OAuth, secret: string, post: Post): Promise<string> {
  const now = +runtime.now();
  const known = tokens.get(keyOf(auth));
  // An isolate can outlive a change of the secret.
  const secretDigest = sha256(secret);
  if (known?.secretDigest === secretDigest && known.renewAt > now) return known.token;

  const grant = await requestGrant(auth, secret, { grant_type: 'client_credentials' }, post);
  const access = accessTokenIn(grant, now);
  if (access === undefined) throw noAccessToken(auth);
  tokens.set(keyOf(auth), { ...access, secretDigest });
  return access.token;
}
