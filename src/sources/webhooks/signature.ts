import { createHmac, createPublicKey, createVerify, timingSafeEqual } from 'node:crypto';
import { LakegateError } from '../../base/errors/error.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import { headerAt, type Scheme } from './scheme.ts';
import { signedByTwilio } from './twilio.ts';

const DIGEST_BYTES = { sha1: 20, sha256: 32, sha384: 48, sha512: 64 };
const SPELLING = { hex: /^([\da-f]{2})+$/i, base64: /^[\w+/-]+={0,2}$/ };

type Part = string | Uint8Array;

/** Throws unless this is the body that was signed. */
export type Verify = (body: Uint8Array) => void;

/** Checks all that the headers alone can show, so that what is plainly unsigned is never read. */
export function verifierOf(
  { secret, now }: Pick<Pipeline, 'secret' | 'now'>,
  scheme: Scheme,
  { headers, url }: Pick<Request, 'headers' | 'url'>
): Verify {
  const keys = keysOf(secret, scheme);
  const { kind, algorithm = 'sha256', encoding = 'hex', prefix = '' } = scheme.signature;
  const claims = valuesIn(headerAt(headers, scheme.signature), prefix)
    .filter((text) => SPELLING[encoding].test(text))
    .map((text) => Buffer.from(text, encoding))
    .filter(({ length }) => kind === 'ecdsa' || length === DIGEST_BYTES[algorithm]);
  if (claims.length === 0) {
    const name = kind === 'ecdsa' ? 'ECDSA' : `HMAC-${algorithm.toUpperCase()}`;
    throw missing(scheme.signature, `${prefix}<${name} in ${encoding}>`);
  }
  const values = {
    id: headerAt(headers, scheme.signedId),
    timestamp: timeOf(scheme, headers, now()),
  };
  const { signed = scheme.timestamp ? '{timestamp}.{body}' : '{body}' } = scheme.signature;
  const [before = '', after = ''] = signed
    .split('{body}')
    .map((text) =>
      text.replace(/\{(\w+)\}/g, (_, name: keyof typeof values) => values[name] ?? '')
    );

  const textsOf = (body: Uint8Array): Part[][] => {
    if (kind !== 'twilio') return [[before, body, after]];
    const called = Object.assign(new URL(scheme.url ?? url), { search: new URL(url).search });
    return signedByTwilio(called, body, headers.get('content-type') ?? '');
  };
  const isSigned = (parts: Part[], key: Uint8Array): boolean => {
    // Each check reads the whole body, so a header cannot ask for more than one.
    if (kind === 'ecdsa') return isSignedByEcdsa(parts, key, claims[0] as Uint8Array);
    const hmac = createHmac(algorithm, key);
    for (const part of parts) hmac.update(part);
    const expected = hmac.digest();
    return claims.some((claim) => timingSafeEqual(claim, expected));
  };

  return (body) => {
    if (textsOf(body).some((parts) => keys.some((key) => isSigned(parts, key)))) return;
    const hint =
      kind === 'twilio' ? ' Behind a proxy, set `url` to the one that Twilio calls.' : '';
    throw new LakegateError(
      'invalid_signature',
      `The signature does not match. Check that the sender and the gateway have the same secret.${hint}`
    );
  };
}

function isSignedByEcdsa(parts: Part[], pem: Uint8Array, signature: Uint8Array): boolean {
  const verifier = createVerify('sha256');
  for (const part of parts) verifier.update(part);
  try {
    return verifier.verify(Buffer.from(pem).toString(), signature);
  } catch {
    return false;
  }
}

/** As PEM. SendGrid shows it without the first and last line. */
function publicKeyOf(name: string, value: string): Uint8Array {
  const key = Buffer.from(value.replace(/-----[A-Z ]+-----/g, ''), 'base64');
  try {
    const parsed = createPublicKey({ key, format: 'der', type: 'spki' });
    return Buffer.from(parsed.export({ format: 'pem', type: 'spki' }) as string);
  } catch {
    const message = `The secret ${name} must be the verification key, as its sender shows it.`;
    throw new LakegateError('not_configured', message);
  }
}

/** During a rotation either secret may be unset. With neither, the source is not configured. */
function keysOf(secret: Pipeline['secret'], { secrets, signature }: Scheme): Uint8Array[] {
  const keys: Uint8Array[] = [];
  let fault: unknown;
  for (const name of secrets) {
    try {
      const read = signature.kind === 'ecdsa' ? publicKeyOf : keyOf;
      keys.push(read(name, secret(name), signature.secretEncoding));
    } catch (error) {
      fault ??= error;
    }
  }
  if (keys.length === 0) throw fault;
  return keys;
}

function keyOf(
  name: string,
  value: string,
  encoding: Scheme['signature']['secretEncoding']
): Uint8Array {
  if (encoding === undefined || encoding === 'text') return Buffer.from(value);
  const text = value.replace(/^whsec_/, '');
  // Decoding passes over what it cannot read, and could leave an empty key that anyone has.
  const key = SPELLING[encoding].test(text) ? Buffer.from(text, encoding) : undefined;
  if (key?.length) return key;
  throw new LakegateError(
    'not_configured',
    `The secret ${name} must be ${encoding}, as its sender shows it.`
  );
}

/** The timestamp as it was signed. Senders write seconds, milliseconds or ISO 8601. */
function timeOf({ timestamp, toleranceSeconds }: Scheme, headers: Headers, now: Date): string {
  if (timestamp === undefined) return '';
  const header = headerAt(headers, timestamp);
  const text = (timestamp.prefix ? valuesIn(header, timestamp.prefix)[0] : header) ?? '';
  const unitMs = Number(text) > 1e11 ? 1 : 1000;
  const time = /^\d+(\.\d+)?$/.test(text) ? Number(text) * unitMs : Date.parse(text);
  if (Number.isNaN(time)) throw missing(timestamp, `${timestamp.prefix ?? ''}<the time>`);
  if (Math.abs(now.getTime() - time) <= toleranceSeconds * 1000) return text;
  throw new LakegateError(
    'stale_signature',
    `The signature's time is more than ${toleranceSeconds} s from now. Sign the webhook again.`
  );
}

/** What follows the prefix in each item of a list such as `t=1,v1=ab,v1=cd` or `v1,ab v1,cd`. */
function valuesIn(header: string | undefined, prefix: string): string[] {
  const escaped = prefix.replace(/\W/g, '\\$&');
  const items = (header ?? '').matchAll(new RegExp(`(?:^|[\\s,;])${escaped}([^\\s,;]+)`, 'g'));
  return Array.from(items, ([, value]) => value as string);
}

function missing({ header }: { header: string | string[] }, form: string): LakegateError {
  const message = `The header ${[header].flat()[0]} must hold ${form}. Check that the sender has a secret.`;
  return new LakegateError('missing_signature', message);
}
