import type { Background } from '../base/invocation.ts';
import { CANONICAL_FORM } from '../canonical/limits.ts';
import type { Extension, FormatName } from '../formats/decoded.ts';
import { sha256 } from '../lake/digest.ts';
import type { BlobInfo, Body, Lake } from '../lake/lake.ts';
import { nameOf, originalsFolder } from '../lake/paths.ts';
import type { Prepared } from './prepare.ts';
import { addFingerprints } from './retry/fingerprints.ts';
import type { Payload, Pipeline, Submission } from './submission.ts';
import type { Verdict } from './verdict.ts';

export const CONTENT_TYPES: Readonly<Record<Extension, string>> = {
  json: 'application/json',
  yaml: 'application/yaml',
  ndjson: 'application/x-ndjson',
};

/** Formats that hold more than their value: comments, titles, the spelling of dates. */
const KEEPS_ORIGINAL: readonly FormatName[] = ['json5', 'csv', 'tsv', 'xlsx', 'xml', 'parquet'];

export interface Landing {
  readonly path: string;
  readonly body: Body;
  readonly digest: string;
  readonly prepared: Prepared;
  readonly verdict: Verdict;
}

/** Gives what is there already, if the path is taken. */
export async function writeRaw(
  { lake, now, journal }: Pipeline,
  submission: Submission,
  { path, body, digest, prepared, verdict }: Landing,
  background: Background
): Promise<BlobInfo | undefined> {
  const { decoded, contract } = prepared;
  const received = (submission.received ?? now()).toISOString();
  const metadata: Record<string, string> = {
    id: submission.storedId ?? submission.id,
    digest,
    form: CANONICAL_FORM,
    received,
    key: submission.sender,
  };
  if (contract) metadata[verdict.observed.length > 0 ? 'violates' : 'contract'] = contract.version;
  if (submission.headers) metadata.headers = JSON.stringify(submission.headers);
  addFingerprints(metadata, path, submission.body, prepared, verdict.records?.rejected.length ?? 0);
  const contentType = CONTENT_TYPES[decoded.extension];
  let existing: BlobInfo | undefined;
  const store = async (): Promise<Pick<BlobInfo, 'path' | 'metadata'>> => {
    const creation = await lake.create(path, body, { contentType, metadata });
    if (!creation.created) existing = creation.existing;
    return existing ?? { path, metadata };
  };
  await journal.record(submission.stream, { path, received }, store, background);
  return existing;
}

export function hasOriginal({ decoded, redactor, isMapped }: Prepared): boolean {
  // A mapping may drop or convert what was sent.
  if (isMapped) return true;
  if (decoded.format !== 'yaml') return KEEPS_ORIGINAL.includes(decoded.format);
  // With sensitive fields, YAML lands without its comments.
  return redactor !== undefined || (decoded.kind === 'document' && decoded.loss !== undefined);
}

/** Named by its content, so a retry meets its first write and other comments get their own. */
export async function keepOriginal(
  lake: Lake,
  submission: Submission,
  { decoded: { format }, redactor, suppressed }: Prepared
): Promise<string> {
  const { stream, storedId: id = submission.id } = submission;
  const kept: Payload = suppressed?.rest?.body ?? submission;
  const { body, contentType = 'application/octet-stream', contentEncoding } = kept;
  const seal = redactor?.seal;
  const fingerprint = (seal?.fingerprint(body) ?? sha256(body)).slice(0, 32);
  const path = `${originalsFolder(stream)}${nameOf(id)}.${fingerprint}.${format}${seal ? '.sealed' : ''}`;
  await lake.create(path, seal?.close(body) ?? body, {
    contentType: 'application/octet-stream',
    metadata: {
      id,
      content_type: contentType.slice(0, 256),
      ...(contentEncoding && { content_encoding: contentEncoding.slice(0, 256) }),
      ...seal?.metadata,
    },
  });
  return path;
}
