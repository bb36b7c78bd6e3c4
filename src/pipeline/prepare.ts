import { bytesBeside, claim, withScratch } from '../base/memory.ts';
import type { Contract } from '../contracts/contract.ts';
import { type Decoding, decode } from '../formats/decode.ts';
import { digestOf } from '../lake/digest.ts';
import type { Stream } from '../lake/stream.ts';
import { settingsOf } from '../operations/config/stream-settings.ts';
import {
  discreetError,
  IdProbe,
  MAX_REDACTED_RECORDS_BYTES,
  type Redactor,
  redactionWorkingBytes,
  redactorOf,
} from './redaction/index.ts';
import type { Payload, Pipeline, Scope } from './submission.ts';
import { checkClaim } from './verdict.ts';

export interface Prepared {
  readonly decoded: Decoding;
  readonly contract: Contract | undefined;
  /** Set when the stream has sensitive fields, which `decoded` is rid of. */
  readonly redactor: Redactor | undefined;
  /** With a redactor, the digest from before it ran. Guesses can be tried on it, so never store it. */
  readonly clearDigest?: string;
  readonly hasSensitiveId?: boolean;
}

/** Decodes a payload by its stream's settings and contract or, with no stream, by the defaults. */
export async function prepare(
  pipeline: Pipeline,
  stream: Stream | undefined,
  payload: Payload & { readonly id?: string | undefined },
  { background, findSchema = pipeline.findSchema }: Scope
): Promise<Prepared> {
  const settings = stream ? settingsOf(pipeline.config, stream) : {};
  const redactor = stream && redactorOf(pipeline, stream);
  const pinned = payload.contractVersion;
  const contract =
    stream && (await pipeline.contracts.of(stream, settings.contract, { pinned, background }));
  const decoding = decode(payload.body, {
    contentType: payload.contentType,
    contentEncoding: payload.contentEncoding,
    settings,
    schema: contract?.schema,
    findSchema,
    laterBytes: redactor && MAX_REDACTED_RECORDS_BYTES,
  });
  return redactor
    ? { ...(await redact(pipeline, redactor, payload, decoding)), contract, redactor }
    : { decoded: await decoding, contract, redactor };
}

async function redact(
  pipeline: Pipeline,
  redactor: Redactor,
  payload: Payload & { readonly id?: string | undefined },
  decoding: Promise<Decoding>
): Promise<Pick<Prepared, 'decoded' | 'clearDigest' | 'hasSensitiveId'>> {
  const decoded = await decoding.catch((thrown) => Promise.reject(discreetError(thrown)));
  if (decoded.kind === 'document' && decoded.claimedSchemaId !== undefined) {
    await checkClaim(pipeline, decoded, redactor);
  }
  const probe = new IdProbe(payload.id ?? '');
  const clearDigest = digestOf(decoded.value);
  if (decoded.kind === 'records' && decoded.rejected.length > 0) {
    probe.seeUnread(decoded.excerpt(decoded.rejected.map(({ line }) => line)).body);
  }
  const redacted = await withScratch(
    async () => {
      await claim(redactionWorkingBytes(decoded.value.length));
      return redactor.decoded(decoded, probe.see);
    },
    ({ stored, value }) => bytesBeside(decoded.value, stored, value)
  );
  return { decoded: redacted, clearDigest, hasSensitiveId: probe.isSensitiveFor(payload.body) };
}
