import * as z from 'zod';
import { sha256 } from '../../../lake/digest.ts';
import type { Auth } from '../../../operations/config/settings/pull-api.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import { badResponse } from '../steps/retry.ts';
import { type Answer, bodyOf } from './exchange.ts';
import type { Mask } from './mask.ts';

export interface Credentials {
  readonly headers?: Record<string, string>;
  readonly query?: Record<string, string>;
}

type OAuth = Extract<Auth, { type: 'oauth' }>;
type Post = (url: URL, init: RequestInit) => Promise<Answer>;

const MAX_GRANT_BYTES = 2 ** 20;
const grant = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  expires_in: z.coerce.number().catch(300),
});

/** In memory only, one for each OAuth client of the configuration. */
const tokens = new Map<string, { token: string; renewAt: number; secretDigest: string }>();

const keyOf = (auth: Auth): string => sha256(JSON.stringify(auth));

export const forgetToken = (auth: Auth): boolean => tokens.delete(keyOf(auth));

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
  let token = secret;
  if (auth.type === 'oauth') token = await tokenOf(runtime, auth, secret, post);
  if (auth.type === 'basic') {
    token = auth.username === undefined ? basic(secret, '') : basic(auth.username, secret);
  }
  mask.add('token', token);
  return { headers: { authorization: `${auth.type === 'basic' ? 'Basic' : 'Bearer'} ${token}` } };
}

const basic = (user: string, password: string): string =>
  Buffer.from(`${user}:${password}`).toString('base64');

/** The client credentials grant of RFC 6749, section 4.4. */
async function tokenOf(runtime: Runtime, auth: OAuth, secret: string, post: Post): Promise<string> {
  const now = +runtime.now();
  const known = tokens.get(keyOf(auth));
  // An isolate can outlive a change of the secret.
  const secretDigest = sha256(secret);
  if (known?.secretDigest === secretDigest && known.renewAt > now) return known.token;

  const { clientId, scope, audience, sendAs = 'basic' } = auth;
  const login = basic(encodeURIComponent(clientId), encodeURIComponent(secret));
  const answer = await post(new URL(auth.tokenUrl), {
    method: 'POST',
    headers: {
      accept: 'application/json',
      ...(sendAs === 'basic' && { authorization: `Basic ${login}` }),
    },
    body: new URLSearchParams({
      grant_type: 'client_credentials',
      ...(scope && { scope }),
      ...(audience && { audience }),
      ...(sendAs === 'form' && { client_id: clientId, client_secret: secret }),
    }),
  });
  const body = await bodyOf(answer, MAX_GRANT_BYTES).finally(answer.close);
  const { data } = grant.safeParse(await new Response(body).json().catch(() => undefined));
  if (data === undefined) throw badResponse(`${answer.url.host} gave no access token.`);
  const renewAt = now + data.expires_in * 900;
  tokens.set(keyOf(auth), { token: data.access_token, renewAt, secretDigest });
  return data.access_token;
}
