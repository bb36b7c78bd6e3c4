import { LakegateError } from '../../base/errors/error.ts';

// `fetch` quotes a bad URL or header in its error, so both are checked before it sees them.

/** The gateway's address, with no slash at the end. */
export function checkUrl(url: string | URL): string {
  if (/^https?:\/\/[^@?#]+$/i.test(String(url)) && URL.canParse(String(url))) {
    return new URL(url).href.replace(/\/+$/, '');
  }
  throw new LakegateError(
    'invalid_config',
    "Write the gateway's URL as https://host, with no user, password or query."
  );
}

export function checkKey(key: string | undefined): string {
  const trimmed = key?.trim() ?? '';
  if (/^[ -~]+$/.test(trimmed)) return trimmed;
  throw new LakegateError('invalid_config', 'The key is missing, or is not one line of ASCII.');
}

export function checkId(given: string): string {
  const id = String(given);
  if (!/^$|\p{Cs}/u.test(id)) return id;
  throw new LakegateError('invalid_id', 'An id is well-formed text, and not empty.');
}

export function checkNumber(name: string, value: number, least: number, most = Infinity): number {
  if (Number.isSafeInteger(value) && value >= least && value <= most) return value;
  const range = most === Infinity ? `${least} or more` : `from ${least} to ${most}`;
  throw new LakegateError('invalid_config', `${name} is a whole number, ${range}.`);
}

/** Undefined for an answer that is not JSON, such as a proxy's error page. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** For an answer that is neither the one asked for nor a gateway's error. */
export function unexpectedMessage(status: number): string {
  // Requests go with `redirect: 'manual'`, for which a browser reports the status 0.
  return status === 0 || (status >= 300 && status < 400)
    ? "The URL redirects, and the key is not sent on. Give the gateway's own URL."
    : `The answer (${status}) is not a gateway's.`;
}

/** The system's code tells a wrong name from a closed port or a bad certificate. */
export function unreachableMessage(url: string, error: unknown): string {
  const code = Object(error).code ?? Object(error).cause?.code;
  return `No gateway answers at ${url}${typeof code === 'string' ? ` (${code})` : ''}.`;
}
