import * as z from 'zod';
import type { Auth } from '../../../operations/config/settings/pull-api.ts';
import { badResponse } from '../steps/retry.ts';
import { type Answer, bodyOf } from './exchange.ts';

export type OAuth = Extract<Auth, { type: 'oauth' }>;
export type Post = (url: URL, init: RequestInit) => Promise<Answer>;

const MAX_GRANT_BYTES = 2 ** 20;

/** Each member by itself, so that a fault in one does not lose a new refresh token. */
const grantSchema = z.object({
  access_token: z
    .string()
    .regex(/^[!-~]+$/)
    .optional()
    .catch(undefined),
  refresh_token: z.string().min(1).optional().catch(undefined),
  expires_in: z.coerce.number().catch(300),
});

export type Grant = z.infer<typeof grantSchema>;

export interface AccessToken {
  readonly token: string;
  readonly renewAt: number;
}

export const basic = (user: string, password: string): string =>
  Buffer.from(`${user}:${password}`).toString('base64');

/** A request to the token endpoint of RFC 6749. `fields` has the `grant_type`. */
export async function requestGrant(
  { tokenUrl, clientId, scope, audience, sendAs = 'basic' }: OAuth,
  secret: string,
  fields: Record<string, string>,
  post: Post
): Promise<Grant> {
  const login = basic(encodeURIComponent(clientId), encodeURIComponent(secret));
  const answer = await post(new URL(tokenUrl), {
    method: 'POST',
    headers: {
      accept: 'application/json',
      ...(sendAs === 'basic' && { authorization: `Basic ${login}` }),
    },
    body: new URLSearchParams({
      ...fields,
      ...(scope && { scope }),
      ...(audience && { audience }),
      ...(sendAs === 'form' && { client_id: clientId, client_secret: secret }),
    }),
  });
  const body = await bodyOf(answer, MAX_GRANT_BYTES).finally(answer.close);
  const json = await new Response(body).json().catch(() => undefined);
  return grantSchema.safeParse(json).data ?? { expires_in: 0 };
}

/** It is renewed when a tenth of its life is left. */
export function accessTokenIn(grant: Grant, asked: number): AccessToken | undefined {
  const token = grant.access_token;
  return token === undefined ? undefined : { token, renewAt: asked + grant.expires_in * 900 };
}

export const noAccessToken = ({ tokenUrl }: OAuth): Error =>
  badResponse(`${new URL(tokenUrl).host} gave no access token.`);
