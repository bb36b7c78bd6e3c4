import { literalPrefix, matchesStream, type Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
import type { SensitiveSettings } from '../../operations/config/settings/redaction.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { Redactor } from './redactor.ts';
import { Seal, type Secrets } from './seal.ts';

export { discreetError, discreetMessage } from './discreet.ts';
export { IdProbe, looksSensitive, mayHoldId } from './id-probe.ts';
export { MAX_REDACTED_RECORDS_BYTES, type Redactor, redactionWorkingBytes } from './redactor.ts';
export {
  everySeal,
  FRAME_BYTES,
  SEALED_FRAME_BYTES,
  Seal,
  sealWithKey,
  unsealed,
  unsealedSize,
} from './seal.ts';

type Host = Secrets & { readonly config: Config };

interface Policy {
  /** Narrowest first. */
  readonly entries: readonly { pattern: string; settings: SensitiveSettings }[];
  /** By the patterns and the mapping that apply, of which there are few, and not by stream. */
  readonly redactors: Map<string, Redactor>;
}

const policies = new WeakMap<Host, Policy>();

/**
 * Undefined for a stream with no sensitive field. Throws `not_configured` while a secret is unset.
 * Unlike other settings, those of all matching patterns apply: a narrow one must not undo a wide one.
 */
export function redactorOf(host: Host, stream: Stream): Redactor | undefined {
  const { entries, redactors } = policyOf(host);
  const applying = entries.filter(({ pattern }) => matchesStream(pattern, stream));
  const [first, ...others] = applying.map(({ settings }) => settings);
  if (first === undefined) return undefined;
  const { mapping: { fields, requests } = {}, xml } = settingsOf(host.config, stream);
  const mapped = { fields, requests, isXml: xml !== undefined };
  const key = JSON.stringify([applying.map(({ pattern }) => pattern), mapped]);
  if (!redactors.has(key)) redactors.set(key, new Redactor(host, [first, ...others], mapped));
  return redactors.get(key);
}

/** Needs no secret. */
export function hasSensitiveFields(host: Host, stream: Stream): boolean {
  return policyOf(host).entries.some(({ pattern }) => matchesStream(pattern, stream));
}

/** For a payload that may belong to any stream of a source. */
export function sealOfSource(host: Host, source: string): Seal | undefined {
  const entry = policyOf(host).entries.find(({ pattern }) =>
    matchesStream(pattern.split('/')[0] as string, source)
  );
  return entry && new Seal(host, entry.settings.secret);
}

function policyOf(host: Host): Policy {
  const known = policies.get(host);
  if (known) return known;
  const entries = Object.entries(host.config.streams)
    .flatMap(([pattern, { sensitive }]) => (sensitive ? [{ pattern, settings: sensitive }] : []))
    .sort((a, b) => literalPrefix(b.pattern).length - literalPrefix(a.pattern).length);
  const policy = { entries, redactors: new Map() };
  policies.set(host, policy);
  return policy;
}
