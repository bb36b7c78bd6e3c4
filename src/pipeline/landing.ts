import type { Extension, FormatName } from '../formats/decoded.ts';
import { sha256 } from '../lake/digest.ts';
import type { BlobInfo, Lake } from '../lake/lake.ts';
import { nameOf, originalsFolder } from '../lake/paths.ts';
import { landingOf } from '../stream/event.ts';
import type { Prepared } from './prepare.ts';
import { addFingerprints } from './retry/fingerprints.ts';
import type { Background, Pipeline, Submission } from './submission.ts';
import type { Verdict } from './verdict.ts';

const CANONICAL_FORM = '1';

/**
 * A write that outlived its request told the journal nothing, so a retry within this time tells it.
 * Older payloads are left to the sweep, since the journal must look back that far for a repeat.
 */
const RETRY_WINDOW_MS = 5 * 60_000;

export const CONTENT_TYPES: Readonly<Record<Extension, string>> = {
  json: 'application/json',
  yaml: 'application/yaml',
  ndjson: 'application/x-ndjson',
};

/** Formats that hold more than their value: comments, titles, the spelling of dates. */
const KEEPS_ORIGINAL: readonly FormatName[] = ['json5', 'csv', 'tsv'];

export interface Landing {
  readonly path: string;
  readonly digest: string;
  readonly prepared: Prepared;
  readonly verdict: Verdict;
}

/** Gives what is there already, if the path is taken. */
export async function writeRaw(
  { lake, now, hints }: Pipeline,
  submission: Submission,
  { path, digest, prepared, verdict }: Landing,
  background: Background
): Promise<BlobInfo | undefined> {
  const { decoded, contract } = prepared;
  const before = now();
  const metadata: Record<string, string> = {
    id: submission.storedId ?? submission.id,
    digest,
    form: CANONICAL_FORM,
    received: (submission.received ?? before).toISOString(),
    key: submission.sender,
  };
  if (contract) metadata[verdict.observed.length > 0 ? 'violates' : 'contract'] = contract.version;
  if (submission.headers) metadata.headers = JSON.stringify(submission.headers);
  addFingerprints(metadata, path, submission.body, prepared, verdict.records?.rejected.length ?? 0);
  const contentType = CONTENT_TYPES[decoded.extension];
  const creation = await lake.create(path, verdict.stored, { contentType, metadata });
  const existing = creation.created ? undefined : creation.existing;
  const event = landingOf(existing ?? { path, metadata });
  const since = existing && event ? new Date(event.received) : before;
  if (event && +before - +since <= RETRY_WINDOW_MS) {
    const sent = hints?.add({ stream: submission.stream, event }, since);
    if (sent) background(sent);
  }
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
  {
    stream,
    id: sentId,
    storedId: id = sentId,
    body,
    contentType = 'application/octet-stream',
    contentEncoding,
  }: Submission,
  { decoded: { format }, redactor }: Prepared
): Promise<string> {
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
