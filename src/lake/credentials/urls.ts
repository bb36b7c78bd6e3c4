import { LakegateError } from '../../base/errors/error.ts';
import type { ContainerSas } from '../credential.ts';
import { isPrivateInTransit } from '../transport.ts';

/** A SAS's version overrules the request's, and before this one no header names an error. */
const OLDEST_VERSION = '2017-07-29';

/** The reason must not repeat the value. */
export function misconfigured(secretName: string, reason: string): LakegateError {
  return new LakegateError('not_configured', `${secretName} ${reason}.`);
}

export function parseSecureUrl(text: string, secretName: string): URL {
  if (!URL.canParse(text))
    throw misconfigured(secretName, 'is not a URL that starts with https://');
  const url = new URL(text);
  if (isPrivateInTransit(url)) return url;
  throw misconfigured(secretName, 'must use https');
}

export function parseContainerUrl(text: string, secretName: string): string {
  const { origin, hostname, pathname } = parseSecureUrl(text, secretName);
  const path = pathname.replace(/\/+$/, '');
  if (path === '')
    throw misconfigured(secretName, 'names an account: add the container to its path');
  // An emulator has the account in the path.
  if (/\.(blob|dfs)\./.test(hostname) && path.lastIndexOf('/') > 0) {
    throw misconfigured(secretName, 'names a folder or a file: its path must end at the container');
  }
  // The portal shows ADLS accounts by their dfs endpoint; one SAS is good for both.
  return origin.replace('.dfs.', '.blob.') + path;
}

export function parseSasUrl(text: string, secretName: string): ContainerSas {
  const container = parseContainerUrl(text, secretName);
  const { search, searchParams } = new URL(text);
  if (!searchParams.has('sig')) throw misconfigured(secretName, 'has no SAS after the "?"');
  if ((searchParams.get('sv') ?? OLDEST_VERSION) < OLDEST_VERSION) {
    throw misconfigured(secretName, `has a version before ${OLDEST_VERSION}: generate a new SAS`);
  }
  return { container, query: search.slice(1) };
}

/** Undefined when a stored access policy holds the date. A delegated SAS ends with its key. */
export function expiryOf({ query }: ContainerSas): Date | undefined {
  const fields = new URLSearchParams(query);
  const ends = ['se', 'ske'].map((name) => Date.parse(fields.get(name) ?? '')).filter(Boolean);
  return ends.length > 0 ? new Date(Math.min(...ends)) : undefined;
}
