import { LakegateError } from '../base/errors/error.ts';
import { bytesBeside, claim, withScratch } from '../base/memory.ts';
import { MIB } from '../base/units.ts';
import { MAX_REJECTED_LINES, tooManyRejected } from '../canonical/index.ts';
import type { Contract } from '../contracts/contract.ts';
import { chunkOf } from '../formats/chunk.ts';
import { type Decoding, decode } from '../formats/decode.ts';
import { type DecodedDocument, isTabular } from '../formats/decoded.ts';
import { lazy } from '../formats/lazy.ts';
import { payloadTooLarge, WORKER_DECODE_LIMITS } from '../formats/payload.ts';
import type { Stream } from '../lake/stream.ts';
import { digestOfValue } from './content.ts';
import {
  discreetError,
  IdProbe,
  MAX_REDACTED_RECORDS_BYTES,
  type Redactor,
} from './redaction/index.ts';
import type { OnValue } from './redaction/rewrite.ts';
import { type Rules, requestRules, screeningOf, transform } from './steps.ts';
import type { Payload, Pipeline, Scope } from './submission.ts';
import type { Suppressed } from './suppression/payloads.ts';

/** A request is mapped in one piece, and held several times over meanwhile. */
const MAX_MAPPED_BYTES = 8 * MIB;

/** A large document is redacted and validated without its indentation, and indented as it is sent. */
const LANDING_LIMITS = { ...WORKER_DECODE_LIMITS, mayStayCompact: true };

const suppression = lazy(() => import('./suppression/payloads.ts'));

/** A request that is decoded, mapped and rid of its sensitive values, and not yet validated. */
export interface Prepared {
  readonly decoded: Decoding;
  readonly contract: Contract | undefined;
  readonly redactor: Redactor | undefined;
  readonly isMapped: boolean;
  /** False when the reader has rejected a record, so that no digest stands for all that was sent. */
  readonly isAllRead: boolean;
  /**
   * The digest from before suppression, mapping and redaction, if there is any. Guesses can be tried
   * on it, so never store it.
   */
  readonly clearDigest?: string;
  readonly hasSensitiveId?: boolean;
  /** With no `rest`, nothing may be stored, and `decoded` is as it was sent. */
  readonly suppressed?: Suppressed | undefined;
}

/** Prepares a payload by its stream's rules or, with no stream, by the defaults. */
export async function prepare(
  pipeline: Pipeline,
  stream: Stream | undefined,
  payload: Payload & { readonly id?: string | undefined },
  { background, findSchema = pipeline.findSchema }: Scope,
  { suppresses = true } = {}
): Promise<Prepared> {
  const rules: Rules = stream
    ? await requestRules(pipeline, stream, { pinned: payload.contractVersion, background })
    : { settings: {}, contracts: pipeline.contracts };
  const { settings, mapper, redactor, contract } = rules;
  const whole = await decode(payload.body, {
    contentType: payload.contentType,
    contentEncoding: payload.contentEncoding,
    settings,
    schema: contract?.schema,
    mapColumns: mapper?.mapColumns,
    findSchema,
    limits: LANDING_LIMITS,
    laterBytes: redactor && MAX_REDACTED_RECORDS_BYTES,
  }).catch((thrown) => Promise.reject(redactor ? discreetError(thrown) : thrown));
  refuseTooLargeToMap(whole, rules);
  const screening = suppresses ? screeningOf(rules, isTabular(whole.format)) : undefined;
  const suppressed = screening && (await (await suppression()).screenPayload(whole, screening));
  const sent = suppressed?.rest?.decoded ?? whole;
  const facts = {
    ...{
      contract,
      redactor,
      suppressed,
      isMapped: mapper !== undefined,
      isAllRead: isAllRead(whole),
    },
    clearDigest: mapper || redactor || suppressed ? digestOfValue(whole.value) : undefined,
  };
  const isPlain = !mapper && !redactor && sent.format !== 'confluent';
  if (isPlain || (suppressed && !suppressed.rest)) return { decoded: sent, ...facts };

  const probe = redactor && new IdProbe(payload.id ?? '');
  if (probe && sent.kind === 'records') {
    // A table's reader leaves out the columns that the mapping drops, so nothing else sees them.
    const dropsColumns = mapper && isTabular(sent.format) && settings.mapping?.others === 'drop';
    const unread = [...sent.rejected.map(({ line }) => line), ...(dropsColumns ? sent.lines : [])];
    if (unread.length > 0) probe.seeUnread(sent.excerpt(unread).body);
  }
  const decoded = await transformed(sent, rules, probe?.see);
  return { decoded, ...facts, hasSensitiveId: probe?.isSensitiveFor(payload.body) };
}

export const isAllRead = (decoded: Decoding): boolean =>
  decoded.kind === 'document' || decoded.rejected.length === 0;

function refuseTooLargeToMap({ format, value }: Decoding, { mapper }: Rules): void {
  if (mapper && !isTabular(format) && value.length > MAX_MAPPED_BYTES) {
    throw payloadTooLarge(`${MAX_MAPPED_BYTES} bytes of JSON to map`, MAX_MAPPED_BYTES);
  }
}

/** A payload as the mapping and the sensitive fields leave it. Its `excerpt` is still as sent. */
export function transformed(sent: Decoding, rules: Rules, onValue?: OnValue): Promise<Decoding> {
  const work = async (): Promise<Decoding> => {
    refuseTooLargeToMap(sent, rules);
    const { records: value, lines, rejected } = await transform(chunkOf(sent), rules, onValue);
    const [first] = rejected;
    if (sent.kind === 'records') {
      if (first && rejected.length > MAX_REJECTED_LINES) throw tooManyRejected(first, 'records');
      return { ...sent, stored: value, value, lines, rejected };
    }
    if (first) {
      const line = sent.documentLines && first.line;
      throw new LakegateError(first.code, `${first.message}.`, { line });
    }
    const stored = sent.extension === 'yaml' ? await bareYaml(value, sent) : value;
    return { ...sent, stored, value };
  };
  return withScratch(work, ({ stored, value }) => bytesBeside(sent.value, stored, value));
}

/** Written anew from the data: a comment can repeat a sensitive value, or describe a renamed key. */
async function bareYaml(value: Uint8Array, from: DecodedDocument): Promise<Uint8Array> {
  const { decodeYaml, yamlFromJson, yamlWorkingBytes } = await import('../formats/yaml/index.ts');
  await claim(yamlWorkingBytes(value.length));
  if (!from.documentLines) return yamlFromJson(value);
  const records = new TextDecoder().decode(value).slice(0, -1).split('\n');
  return (await decodeYaml(records.join('\n---\n'))).stored;
}
