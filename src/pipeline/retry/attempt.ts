import { hasCode } from '../../base/errors/error.ts';
import { claim } from '../../base/memory.ts';
import { MIB } from '../../base/units.ts';
import { type Decoding, decode } from '../../formats/decode.ts';
import { digestOf } from '../../lake/digest.ts';
import { ifArchived } from '../../lake/errors.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Prepared } from '../prepare.ts';
import { isRefusal } from '../refusal.ts';
import type { Payload, Pipeline, Scope, Submission } from '../submission.ts';

/** Up to this size, a payload that no fingerprint can tell is decoded again and compared. */
export const MAX_COMPARED_BYTES = 4 * MIB;

/** A payload that cannot land as it is, because it is refused or its id has another digest. */
export interface Attempt {
  readonly pipeline: Pipeline;
  readonly submission: Submission;
  readonly scope: Scope;
  /** Absent when it could not be decoded. */
  readonly prepared?: Prepared;
  readonly dryRun: boolean;
  /** What has landed under its id. */
  readonly existing: BlobInfo;
}

export async function storedValue(attempt: Attempt): Promise<Uint8Array | undefined> {
  const { existing } = attempt;
  const body = (await read(attempt, existing))?.bytes;
  const contentType = existing.path.endsWith('.yaml')
    ? 'application/yaml; charset=utf-8'
    : undefined;
  const value =
    body && contentType ? (await decodeAgain(attempt, { body, contentType }))?.value : body;
  // The comparison checks no syntax, and another program may have overwritten the blob.
  return value && digestOf(value) === existing.metadata.digest ? value : undefined;
}

export async function read(
  attempt: Attempt,
  { path, size }: BlobInfo
): Promise<(BlobInfo & { bytes: Uint8Array }) | undefined> {
  await claim(2 * size);
  const blob = await attempt.pipeline.lake.read(path).catch(ifArchived);
  return blob === 'archived' ? undefined : blob;
}

/** With its sensitive fields, and as leniently as the existing payload was read. */
export async function decodeAgain(
  attempt: Attempt,
  payload: Payload
): Promise<Decoding | undefined> {
  const { pipeline, submission, scope, prepared, existing } = attempt;
  const { body, contentType, contentEncoding } = payload;
  if (body.length > MAX_COMPARED_BYTES) return undefined;
  try {
    return await decode(body, {
      contentType,
      contentEncoding,
      settings: settingsOf(pipeline.config, submission.stream),
      schema: prepared?.contract?.schema,
      findSchema: scope.findSchema ?? pipeline.findSchema,
      // Only the first release took them, and its YAML has no `tags`.
      allowsLeadingZeros: existing.metadata.tags === undefined,
    });
  } catch (error) {
    if (isRefusal(error) || hasCode(error, 'empty_body')) return undefined;
    throw error;
  }
}
