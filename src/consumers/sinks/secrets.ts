import { misconfigured, parseSecureUrl } from '../../lake/credentials/urls.ts';
import type { Link } from './link.ts';

/** What an adapter needs to reach its sink. */
export interface Access {
  readonly link: Link;
  secret(name: string): string;
}

/** The fields of an Azure connection string. A missing one that is asked for is a fault. */
export function connectionString(
  { secret }: Access,
  secretName: string
): { has(field: string): boolean; get(field: string): string } {
  const pairs = secret(secretName).matchAll(/(\w+)\s*=([^;]+)/g);
  const fields = new Map(Array.from(pairs, ([, name, value]) => [name?.toLowerCase(), value]));
  return {
    has: (field) => fields.has(field.toLowerCase()),
    get(field) {
      const value = fields.get(field.toLowerCase());
      if (value) return value.trim();
      throw misconfigured(secretName, `must be a connection string with ${field}`);
    },
  };
}

/** The URL of one queue or table, with a SAS. */
export function sasUrlOf({ secret }: Access, secretName: string, what: 'queue' | 'table'): URL {
  const url = parseSecureUrl(secret(secretName), secretName);
  url.pathname = url.pathname.replace(/\/+$/, '');
  if (url.pathname === '/') {
    throw misconfigured(secretName, `names an account: add the ${what} to its path`);
  }
  if (!url.searchParams.has('sig')) throw misconfigured(secretName, 'has no SAS after the "?"');
  return url;
}
