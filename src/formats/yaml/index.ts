import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import { sha256 } from '../../lake/digest.ts';
import type { DecodedDocument, Loss } from '../decoded.ts';
import { WORKER_YAML_LIMITS, type YamlLimits } from './limits.ts';
import type { Document, Node } from './node.ts';
import { withPrettier } from './prettier.ts';
import { printDocuments } from './print.ts';
import { readDocuments } from './read.ts';
import { Source, tooLarge } from './source.ts';
import { holdsRecords, recordsOf, valueBytes } from './value.ts';

export { yamlWorkingBytes } from './limits.ts';

/** Rewrites YAML in canonical form, and gives its data as JSON. */
export async function decodeYaml(
  text: string,
  limits = WORKER_YAML_LIMITS,
  allowsLeadingZeros = false
): Promise<DecodedDocument> {
  const { stored, records, lines, loss, tags } = await rewrite(
    Object.assign(new Source(text, limits), { allowsLeadingZeros })
  );
  if (stored !== text) verify(stored, records, limits);
  return {
    kind: 'document',
    format: 'yaml',
    extension: 'yaml',
    stored: new TextEncoder().encode(stored),
    value: valueBytes(records, lines.length),
    ...(lines.length > 1 && { documentLines: lines }),
    ...(loss && { loss }),
    ...(tags && { tags }),
  };
}

/** The canonical YAML of one JSON value. */
export async function yamlFromJson(json: Uint8Array): Promise<Uint8Array> {
  // JSON is YAML, but only the kernel refuses what is not JSON.
  const record = new TextDecoder().decode(canonicalizeRecord(json));
  return (await decodeYaml(record)).stored;
}

/** Keeps the tree to itself, so that its memory is free again before `verify` builds another. */
async function rewrite(source: Source): Promise<{
  stored: string;
  records: string;
  lines: number[];
  loss: Loss | undefined;
  tags: string;
}> {
  const documents = readDocuments(source);
  const records = recordsOf(documents, source);
  const lines = source.linesOf(documents.map(({ start }) => start));
  return {
    stored: await withPrettier(() => printDocuments(documents, source.limits.length)),
    records,
    lines,
    loss: source.loss,
    tags: source.hasTags ? tagsOf(documents) : '',
  };
}

function verify(stored: string, records: string, limits: YamlLimits): void {
  try {
    if (holdsRecords(stored, records, limits)) return;
  } catch (error) {
    // A position would be one in the stored text, which the sender has never seen.
    if (hasCode(error, 'yaml_too_large')) throw tooLarge('In canonical form the YAML is too large');
    if (!(error instanceof LakegateError)) throw error;
  }
  throw new LakegateError('internal_error', 'The canonical YAML would not hold the same data');
}

/** A hash of each tag with its place. Call it only once the limits on expansion have been checked. */
function tagsOf(documents: readonly Document[]): string {
  let hash = '';
  let ordinal = 0;
  const visit = ({ extra, value }: Node): void => {
    ordinal++;
    const tags = [extra?.keyNode?.extra?.tag, extra?.tag];
    // Chained, because aliases can repeat a long tag more often than memory would hold it.
    if (tags.some(Boolean)) hash = sha256(JSON.stringify([hash, ordinal, tags]));
    if (typeof value !== 'string') value.forEach(visit);
  };
  for (const { root } of documents) visit(root);
  return hash.slice(0, 32);
}
