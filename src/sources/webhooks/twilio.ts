// Twilio signs no bytes of the body, but the URL and then the form's fields in order. For any other
// body, it puts a digest into the URL. See https://www.twilio.com/docs/usage/security.

import { sha256 } from '../../lake/digest.ts';
import { fieldsOf, isForm } from './form.ts';

/** Each text that Twilio may have signed, in parts. None, if no signature would cover this body. */
export function signedByTwilio(url: URL, body: Uint8Array, contentType = ''): Uint8Array[][] {
  const digest = url.searchParams.get('bodySHA256');
  if (digest === null ? !isForm(body, contentType) : digest !== sha256(body)) return [];
  const fields = Buffer.from(digest === null ? sortedFields(body) : '', 'latin1');
  // Some of its products sign the port, and some do not.
  const port = url.port || (url.protocol === 'https:' ? 443 : 80);
  // `URL` escapes an apostrophe, which Twilio may have signed as it is.
  const queries = new Set([url.search, url.search.replaceAll('%27', "'")]);
  return ['', `:${port}`]
    .map((each) => `${url.protocol}//${url.hostname}${each}${url.pathname}`)
    .flatMap((start) => [...queries].map((query) => [Buffer.from(start + query), fields]));
}

function sortedFields(body: Uint8Array): string {
  const values = new Map<string, Set<string>>();
  for (const [name, value] of fieldsOf(body)) {
    values.set(name, (values.get(name) ?? new Set<string>()).add(value));
  }
  return [...values.keys()]
    .sort()
    .flatMap((name) => [...(values.get(name) ?? [])].sort().map((value) => name + value))
    .join('');
}
