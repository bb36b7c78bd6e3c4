import { LakegateError } from '../../base/errors/error.ts';
import type { ContainerSas } from '../credential.ts';
import type { Principal } from './entra.ts';
import { misconfigured, parseContainerUrl, parseSasUrl, parseSecureUrl } from './urls.ts';

const SAS_SECRETS = ['LAKE_SAS_URL', 'LAKE_SAS_URL_NEXT'] as const;
const PRINCIPAL_SECRETS = [
  'LAKE_URL',
  'LAKE_TENANT_ID',
  'LAKE_CLIENT_ID',
  'LAKE_CLIENT_SECRET',
] as const;

const AUTHORITY = 'https://login.microsoftonline.com';

/** A Worker's bindings, or a process's environment. */
export type Secrets = Readonly<Record<string, unknown>>;

export interface LakeSecrets {
  readonly container: string;
  readonly sasUrls: readonly { readonly name: string; readonly sas: ContainerSas }[];
  readonly principal: Principal | undefined;
  readonly clientSecretExpires: Date | undefined;
  readonly accountKey: string | undefined;
  /** Why a secret that is set goes unused. */
  readonly faults: readonly LakegateError[];
}

export function optionalSecret(secrets: Secrets, name: string): string | undefined {
  const value = secrets[name];
  return (typeof value === 'string' && value.trim()) || undefined;
}

/**
 * Fails only when no credential is usable. Secrets are set one at a time on a live gateway, so a
 * wrong or half-set second credential must not stop the first.
 */
export function readLakeSecrets(secrets: Secrets): LakeSecrets {
  const faults: LakegateError[] = [];
  let first: { name: string; container: string } | undefined;

  const read = <Value>(name: string, parse: (text: string) => Value): Value | undefined => {
    const text = optionalSecret(secrets, name);
    try {
      return text === undefined ? undefined : parse(text);
    } catch (error) {
      faults.push(error as LakegateError);
      return undefined;
    }
  };
  const inOneContainer = <Value extends { container: string }>(
    name: string,
    value: Value
  ): Value => {
    first ??= { name, container: value.container };
    if (value.container === first.container) return value;
    throw misconfigured(name, `must name the same container as ${first.name}`);
  };

  const sasUrls = SAS_SECRETS.flatMap(
    (name) =>
      read(name, (text) => ({ name, sas: inOneContainer(name, parseSasUrl(text, name)) })) ?? []
  );
  const anyOfPrincipal = PRINCIPAL_SECRETS.find((name) => optionalSecret(secrets, name));
  const principal =
    anyOfPrincipal && read(anyOfPrincipal, () => inOneContainer('LAKE_URL', principalOf(secrets)));
  if (first === undefined) throw faults[0] ?? noCredential();
  return {
    container: first.container,
    sasUrls,
    principal,
    clientSecretExpires: read('LAKE_CLIENT_SECRET_EXPIRES', parseExpiry),
    accountKey: optionalSecret(secrets, 'LAKE_ACCOUNT_KEY'),
    faults,
  };
}

function principalOf(secrets: Secrets): Principal {
  const required = (name: (typeof PRINCIPAL_SECRETS)[number]): string => {
    const value = optionalSecret(secrets, name);
    if (value !== undefined) return value;
    throw misconfigured(
      name,
      `is not set. A service principal needs it: "wrangler secret put ${name}"`
    );
  };
  const authority = optionalSecret(secrets, 'LAKE_AUTHORITY') ?? AUTHORITY;
  return {
    container: parseContainerUrl(required('LAKE_URL'), 'LAKE_URL'),
    authority: parseSecureUrl(authority, 'LAKE_AUTHORITY').origin,
    tenantId: required('LAKE_TENANT_ID'),
    clientId: required('LAKE_CLIENT_ID'),
    clientSecret: required('LAKE_CLIENT_SECRET'),
  };
}

function parseExpiry(text: string): Date {
  if (/^\d{4}-\d\d-\d\d/.test(text) && Date.parse(text)) return new Date(text);
  throw misconfigured('LAKE_CLIENT_SECRET_EXPIRES', 'is not a date such as 2028-01-31');
}

function noCredential(): LakegateError {
  return new LakegateError(
    'not_configured',
    `The secret LAKE_SAS_URL is not set. Set it with "wrangler secret put LAKE_SAS_URL", or set a service principal: ${PRINCIPAL_SECRETS.join(', ')}.`
  );
}
