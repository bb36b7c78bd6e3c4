// Applies an edit to the bytes of one blob in `raw/`.

import { LakegateError } from '../../../base/errors/error.ts';
import { LINE_FEED } from '../../../canonical/ascii.ts';
import { canonicalize, WORKER_LIMITS } from '../../../canonical/index.ts';
import { digestOf } from '../../../lake/digest.ts';
import type { BlobInfo } from '../../../lake/lake.ts';
import { eventsIn, withoutEvents } from '../../../stream/events/segment.ts';
import { formOf } from '../../records/form.ts';
import { documentsIn, editsOf, GAP, gapsLine } from '../../records/gaps.ts';
import type { Edit } from './edit.ts';

type Blob = BlobInfo & { readonly bytes: Uint8Array };

export interface Rewrite {
  /** How many records are removed or replaced. */
  readonly records: number;
  /** The ordinals of those that are removed. */
  readonly gaps: readonly number[];
  content(): Promise<{ bytes: Uint8Array; digest: string }>;
}

const asStored = (bytes: Uint8Array): { bytes: Uint8Array; digest: string } => ({
  bytes,
  digest: digestOf(bytes),
});

/** By ordinal, what takes the place of each record that the edit changes. */
class Changes extends Map<number, Uint8Array> {
  constructor(readonly edit: Edit) {
    super();
  }

  see(json: Uint8Array, ordinal: number): Uint8Array | undefined {
    const edited = json.length > 0 ? this.edit.record(json, 'stored') : undefined;
    if (edited) this.set(ordinal, edited === 'remove' ? GAP : edited);
    return edited && this.get(ordinal);
  }

  rewrite(content: Rewrite['content']): Rewrite | undefined {
    const gaps = [...this].flatMap(([ordinal, json]) => (json === GAP ? ordinal : []));
    return this.size > 0 ? { records: this.size, gaps, content } : undefined;
  }
}

/** Undefined if no event changes. Those that were received after `last` stay. */
export function rewriteOfSegment({ bytes }: Blob, edit: Edit, last: number): Rewrite | undefined {
  const changes = new Changes(edit);
  for (const { json, ordinal, received } of eventsIn(bytes)) {
    if (Date.parse(received) <= last) changes.see(json, ordinal);
  }
  const rewrite = changes.rewrite(async () =>
    asStored(withoutEvents(bytes, new Set(rewrite?.gaps), changes))
  );
  return rewrite;
}

/** For a payload or a batch's part. It may overwrite the blob's bytes. */
export async function rewriteOf(blob: Blob, edit: Edit): Promise<Rewrite | undefined> {
  const { path, bytes, metadata } = blob;
  const form = await formOf(path);
  const value = form.jsonOf(bytes);
  if (value === undefined || digestOf(value) !== metadata.digest) {
    if (!edit.mayBeIn(bytes)) return undefined;
    const message = `${path} does not match its digest. Restore it, or delete it.`;
    throw new LakegateError('state_unreadable', message);
  }
  const changes = new Changes(edit);
  if (path.endsWith('.ndjson')) return rewriteOfLines(bytes, changes);
  const documents = documentsIn(blob, value).map((json, at) => changes.see(json, at) ?? json);
  return changes.rewrite(async () => {
    const [first] = documents.filter(({ length }) => length > 0);
    if (first === undefined) return asStored(GAP);
    if (path.endsWith('.yaml')) return asYaml(blob, documents, changes);
    return asStored(canonicalize(first, { maxOutputBytes: WORKER_LIMITS.maxOutputBytes }));
  });
}

function rewriteOfLines(bytes: Uint8Array, changes: Changes): Rewrite | undefined {
  const pieces: Uint8Array[] = [];
  let copied = 0;
  let isAnyLeft = false;
  for (let start = 0, ordinal = 0; start < bytes.length; ordinal++) {
    const found = bytes.indexOf(LINE_FEED, start);
    const end = found < 0 ? bytes.length : found;
    const edited = changes.see(bytes.subarray(start, end), ordinal);
    if (edited) {
      pieces.push(bytes.subarray(copied, start), edited);
      copied = end;
    }
    isAnyLeft ||= (edited?.length ?? end - start) > 0;
    start = end + 1;
  }
  return changes.rewrite(async () =>
    asStored(isAnyLeft ? Buffer.concat([...pieces, bytes.subarray(copied)]) : GAP)
  );
}

/** The other documents keep their comments, unless those may tell of what is erased. */
async function asYaml(
  blob: Blob,
  documents: readonly Uint8Array[],
  changes: Changes
): Promise<{ bytes: Uint8Array; digest: string }> {
  const { yamlFromJson } = await import('../../../formats/yaml/index.ts');
  const { jsonOf } = await formOf(blob.path);
  const stored = new TextDecoder().decode(blob.bytes);
  const texts = (editsOf(blob) ? stored.slice(stored.indexOf('\n') + 1) : stored).split(/^---\n/m);
  const before = [...documents.entries()].filter(([at, json]) => json !== GAP || changes.has(at));
  const kept: Uint8Array[] = [];
  for (const [index, [at, json]] of before.entries()) {
    if (json === GAP) continue;
    const text = Buffer.from(texts.length === before.length ? (texts[index] as string) : '');
    const stays = text.length > 0 && !changes.has(at) && !changes.edit.mayBeIn(text);
    kept.push(stays ? text : await yamlFromJson(canonicalize(json)));
  }
  const marked = kept.flatMap((text, index) => (index > 0 ? [Buffer.from('---\n'), text] : [text]));
  const bytes = Buffer.concat([Buffer.from(gapsLine(documents)), ...marked]);
  const value = jsonOf(bytes) ?? GAP;
  const digest = digestOf(value);
  const again = documentsIn({ ...blob, bytes, metadata: { edits: '1' } }, value);
  const isSame = (json: Uint8Array, at: number): boolean =>
    Buffer.compare(json, again[at] ?? GAP) === 0;
  if (again.length === documents.length && documents.every(isSame)) return { bytes, digest };
  throw new LakegateError('state_unreadable', `${blob.path} cannot be written again as it was.`);
}
