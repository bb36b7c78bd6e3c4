import type { LakegateError } from '../../base/errors/error.ts';
import { StorageFailure } from '../../lake/errors.ts';

export const PRINCIPAL = 'service principal';

export const ROLE_FIX =
  'Give the service principal the role Storage Blob Data Contributor on the container. A new role can take minutes to work.';

const POLICY_FIX =
  " Under an expiration policy, a SAS needs a start time and a life within the policy's limit.";

const FIXES: Readonly<Record<string, string>> = {
  ContainerNotFound: 'Create the container, or correct its name in the URL.',
  AuthorizationSourceIPMismatch: 'Generate a SAS with no IP range: a Worker has no fixed address.',
  AuthorizationServiceMismatch: 'Generate a SAS for the Blob service.',
  KeyBasedAuthenticationNotPermitted:
    'The account allows no SAS that is made from its keys. Use a service principal.',
  AccountIsDisabled: 'Enable the storage account, or its subscription.',
};

export function storageCodeOf(error: unknown): string | undefined {
  const { cause } = error as Error;
  return cause instanceof StorageFailure ? cause.storageCode : undefined;
}

/** A lake error's message without the advice at its end. */
export function causeOf({ message }: LakegateError): string {
  return `${message.split(/\. |: /)[0]}.`;
}

export function fixFor(error: LakegateError, credential: string): string {
  const storageCode = storageCodeOf(error);
  const known = FIXES[storageCode ?? ''];
  if (known) return known;
  if (error.code !== 'lake_denied') return "Check the host in the URL, and Azure's status page.";
  // A refusal of the service principal itself ends in its remedy.
  if (storageCode === undefined) return error.message.slice(error.message.indexOf(': ') + 2);
  const fix =
    credential === PRINCIPAL
      ? ROLE_FIX
      : `Replace ${credential}: it is not valid now, was cut short in copying, or the account's key was rotated.${credential.includes('SAS') ? POLICY_FIX : ''}`;
  return storageCode === 'AuthorizationFailure'
    ? `${fix} Or the account's firewall refuses this address.`
    : fix;
}
