import { unlessRefused } from '../../base/errors/error.ts';
import type { Decoding } from '../../formats/decode.ts';
import { digestOf, sha256 } from '../../lake/digest.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import { nameOf, originalsFolder } from '../../lake/paths.ts';
import { isAllRead } from '../prepare.ts';
import { everySeal, unsealed } from '../redaction/index.ts';
import { type Attempt, decodeAgain, MAX_COMPARED_BYTES, read } from './attempt.ts';
import { tagsOf } from './fingerprints.ts';

/** What a payload lands as, by the format that ends its original's name. */
const EXTENSIONS: Readonly<Record<string, string>> = {
  json: 'json',
  json5: 'json',
  confluent: 'json',
  yaml: 'yaml',
  ndjson: 'ndjson',
  avro: 'ndjson',
  parquet: 'ndjson',
  csv: 'ndjson',
  tsv: 'ndjson',
  xlsx: 'ndjson',
};

/** The fingerprint that names these bytes, with no secret and with each. */
export function namesOfBody({ pipeline, submission: { body } }: Attempt): string[] {
  return [sha256(body), ...everySeal(pipeline).map((seal) => seal.fingerprint(body))];
}

/** Whether a payload that was accepted under this id had these bytes, or reads today as this value. */
export async function isInOriginals(
  attempt: Attempt,
  value?: { decoded: Decoding; digest: string }
): Promise<boolean> {
  const { pipeline, submission, existing } = attempt;
  const { metadata, modified, path } = existing;
  const { id = '' } = metadata;
  const { lake } = pipeline;
  const prefix = `${originalsFolder(submission.stream)}${nameOf(id)}.`;
  let names: string[] | undefined;
  let first: BlobInfo | undefined;
  for await (const blob of everyItem((cursor) => lake.list(prefix, { cursor }))) {
    const [name = '', format = ''] = blob.path.slice(prefix.length).split('.');
    // An older one belongs to a payload that retention has deleted.
    if (blob.metadata.id !== id || blob.modified < modified) continue;
    // XML lands as a document or as records, as its stream's setting says.
    if (format !== 'xml' && !path.endsWith(`.${EXTENSIONS[format]}`)) continue;
    names ??= namesOfBody(attempt);
    if (names.some((each) => each.startsWith(name))) return true;
    first ??= blob;
  }
  if (!value || !first || first.size > MAX_COMPARED_BYTES) return false;
  const blob = await read(attempt, first);
  const body = blob && unlessRefused(() => unsealed(pipeline, blob));
  const { content_type: contentType, content_encoding: contentEncoding } = first.metadata;
  const original = body && (await decodeAgain(attempt, { body, contentType, contentEncoding }));
  if (original === undefined || !isAllRead(original)) return false;
  return digestOf(original.value) === value.digest && tagsOf(original) === tagsOf(value.decoded);
}
