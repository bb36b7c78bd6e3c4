import { LakegateError } from '../../base/errors/error.ts';
import { withConnection } from '../../base/invocation.ts';
import { retryAfterSeconds } from '../../base/retry.ts';
import { failureOf } from '../errors.ts';
import { azureTime, CLOCK_SKEW_MS, SERVICE_VERSION, type SigningKey } from '../sas.ts';
import { childOf, parseXml, textOf } from '../xml.ts';

// @azure/identity does not run in a Worker, and these two requests are all that is needed of it.

/** Azure allows 7 days, by its own clock. */
const KEY_LIFE_MS = 7 * 24 * 60 * 60 * 1000 - 2 * CLOCK_SKEW_MS;

/** For each of the two requests, which both need a new connection. */
export const TIMEOUT_MS = 4000;

const ENTRA_FIXES: Readonly<Record<number, string>> = {
  7000215: "set LAKE_CLIENT_SECRET to the secret's value, not its id",
  7000222: 'replace LAKE_CLIENT_SECRET, which has expired',
  700016: 'set LAKE_CLIENT_ID to an application of this tenant',
  90002: 'set LAKE_TENANT_ID to the id of your directory',
};

export interface Principal {
  readonly container: string;
  readonly authority: string;
  readonly tenantId: string;
  readonly clientId: string;
  readonly clientSecret: string;
}

interface TokenAnswer {
  readonly access_token?: unknown;
  readonly error?: unknown;
  readonly error_codes?: unknown[];
}

export type DelegationKey = Required<SigningKey>;

/** Its errors hold nothing of an answer but a status and a code, since an answer may echo a secret. */
export async function fetchDelegationKey(principal: Principal): Promise<DelegationKey> {
  const token = await asking('Entra', () => fetchToken(principal));
  return asking('The lake', () => fetchKey(principal, token));
}

async function asking<Result>(service: string, ask: () => Promise<Result>): Promise<Result> {
  try {
    return await ask();
  } catch (error) {
    if (error instanceof LakegateError) throw error;
    throw unavailable(service);
  }
}

function unavailable(service: string, retryAfter?: number): LakegateError {
  const message = `${service} gave the service principal no usable answer. It is safe to send again.`;
  return new LakegateError('lake_unavailable', message, { details: { retryAfter } });
}

function post(url: string | URL, init: RequestInit): Promise<Response> {
  return withConnection(() =>
    fetch(url, {
      ...init,
      method: 'POST',
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
  );
}

async function fetchToken(principal: Principal): Promise<string> {
  const { authority, tenantId, clientId, clientSecret } = principal;
  const response = await post(`${authority}/${encodeURIComponent(tenantId)}/oauth2/v2.0/token`, {
    body: new URLSearchParams({
      grant_type: 'client_credentials',
      client_id: clientId,
      client_secret: clientSecret,
      scope: 'https://storage.azure.com/.default',
    }),
  });
  const answer = (await response.json().catch(() => ({}))) as TokenAnswer;
  if (response.ok && typeof answer.access_token === 'string') return answer.access_token;
  const isBusy = answer.error === undefined || answer.error === 'temporarily_unavailable';
  if (isBusy || (response.status !== 400 && response.status !== 401)) {
    throw unavailable('Entra', retryAfterSeconds(response.headers));
  }
  const code = Number(answer.error_codes?.[0]);
  const fix = ENTRA_FIXES[code] ?? 'check LAKE_TENANT_ID, LAKE_CLIENT_ID and LAKE_CLIENT_SECRET';
  const reason = code ? `AADSTS${code}` : response.status;
  throw new LakegateError(
    'lake_denied',
    `Entra refused the service principal (${reason}): ${fix}.`
  );
}

async function fetchKey({ container }: Principal, token: string): Promise<DelegationKey> {
  const start = azureTime(Date.now() - CLOCK_SKEW_MS);
  const expiry = azureTime(Date.now() + KEY_LIFE_MS);
  const response = await post(new URL('./?restype=service&comp=userdelegationkey', container), {
    headers: {
      authorization: `Bearer ${token}`,
      'content-type': 'application/xml',
      'x-ms-version': SERVICE_VERSION,
    },
    body: `<?xml version="1.0" encoding="utf-8"?><KeyInfo><Start>${start}</Start><Expiry>${expiry}</Expiry></KeyInfo>`,
  });
  if (response.ok) return keyIn(await response.text());
  const failure = await failureOf(response);
  if (!failure.isDenial) throw failure;
  throw new LakegateError(
    'lake_denied',
    `The lake gave the service principal no delegation key (${failure.message}): give it the role Storage Blob Delegator on the account, and let it through the account's firewall.`
  );
}

function keyIn(xml: string): DelegationKey {
  const key = parseXml(xml);
  const member = (name: string): string => {
    const text = textOf(childOf(key, name));
    if (text === '') throw new Error('No key');
    return text;
  };
  return {
    value: member('Value'),
    delegation: {
      skoid: member('SignedOid'),
      sktid: member('SignedTid'),
      skt: azureTime(Date.parse(member('SignedStart'))),
      ske: azureTime(Date.parse(member('SignedExpiry'))),
      sks: member('SignedService'),
      skv: member('SignedVersion'),
    },
  };
}
