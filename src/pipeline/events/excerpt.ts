// A quarantine entry of rejected events has each on the line of its position in the request.

import { Buffer } from 'node:buffer';
import { LakegateError } from '../../base/errors/error.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import { linesOf } from '../../canonical/bytes.ts';
import { canonicalizeRecord } from '../../canonical/index.ts';
import { sha256 } from '../../lake/digest.ts';
import type { BlobInfo, Metadata } from '../../lake/lake.ts';
import type { Stream } from '../../lake/stream.ts';
import { streamTypeOf } from '../../lake/stream-type.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import { type Entry, entryOf, metadataOf } from '../quarantine/entry.ts';
import { Seal, unsealed } from '../redaction/index.ts';
import type { Rejection } from '../steps.ts';
import { unsealedId } from '../stored-id.ts';
import type { Pipeline } from '../submission.ts';
import { identityOf, textOfId } from './identity.ts';
import { typeFinder } from './routing.ts';
import type { KeptEvents } from './rules.ts';

type Blob = BlobInfo & { readonly bytes: Uint8Array };

export interface WantedId {
  readonly stream: Stream;
  /** Its forms that are known. */
  readonly ids: readonly string[];
  /** Those that it may be a hash under. */
  readonly seals: readonly Seal[];
}

/** Fixed by the entry, so that events with no id land once however often it is replayed. */
export const nonceOf = (path: string): string => sha256(path).slice(0, 32);

export const rejectedMessage = (count: number, first: Rejection | undefined): string =>
  `Events rejected: ${count}.${first ? ` On line ${first.line} as sent: ${first.message}` : ''}`;

/** Whether it is such an entry, and may hold events of this stream. */
export function isExcerpt(blob: BlobInfo, stream: Stream): boolean {
  const entry = blob.metadata.events === undefined ? undefined : entryOf(blob);
  if (entry === undefined) return false;
  const kept: KeptEvents = JSON.parse(blob.metadata.events as string);
  return kept.isExcerpt && (kept.isRouted || entry.stream === stream);
}

/**
 * The entry without the stream's events that a replay would give this id. The others keep their
 * lines. Undefined if it has none.
 */
export function withoutId(
  pipeline: Pipeline,
  blob: Blob,
  wanted: WantedId
): Pick<Blob, 'bytes' | 'metadata'> | 'empty' | undefined {
  const seal = Seal.on(pipeline, blob.metadata);
  const lines = linesOf(seal ? unsealed(pipeline, blob) : blob.bytes);
  const hasId = matcher(pipeline, blob, wanted);
  const rest: Uint8Array[] = [];
  const isKept: boolean[] = [];
  for (const [index, line] of lines.entries()) {
    if (line.length > 0) isKept.push(!hasId(line, index + 1));
    if (line.length > 0 && isKept.at(-1)) rest.push(line);
    rest.push(NEW_LINE);
  }
  if (!isKept.includes(false)) return undefined;
  if (!isKept.includes(true)) return 'empty';
  const body = Buffer.concat(rest);
  return { bytes: seal?.close(body) ?? body, metadata: withReasonsOf(blob, isKept) };
}

const NEW_LINE = Uint8Array.of(LINE_FEED);

function matcher(
  pipeline: Pipeline,
  blob: Blob,
  { stream, ids, seals }: WantedId
): (line: Uint8Array, position: number) => boolean {
  const { config } = pipeline;
  const entry = entryOf(blob) as Entry;
  const {
    rules = {},
    hasId,
    firstPosition,
  }: KeptEvents = JSON.parse(blob.metadata.events as string);
  const rule = rules.id ?? settingsOf(config, stream).events?.id;
  const id = hasId ? (unsealedId(pipeline, blob.metadata) ?? entry.id) : undefined;
  if (rule === undefined && id === undefined) return () => false;
  const { idOf } = identityOf(
    { ...rules, id: rule },
    { id, firstPosition, nonce: () => nonceOf(entry.path) }
  );
  const typeFrom = rules.typeFrom ?? settingsOf(config, entry.stream as Stream).events?.typeFrom;
  const typeOf = typeFrom === undefined ? () => '' : typeFinder(typeFrom);
  return (line, position) => {
    const record = canonicalOrNull(line);
    const found = idOf(record, position);
    if (found === undefined) return false;
    const text = textOfId(found);
    const forms = [text, ...seals.map((seal) => seal.fingerprint(text))];
    if (!forms.some((form) => ids.includes(form))) return false;
    return entry.stream === stream || stream.split('/')[1] === streamTypeOf(typeOf(record));
  };
}

/** A line that is not JSON has no members, but still has its position. */
function canonicalOrNull(line: Uint8Array): Uint8Array {
  try {
    return canonicalizeRecord(line);
  } catch (thrown) {
    if (!(thrown instanceof LakegateError)) throw thrown;
    return Buffer.from('null');
  }
}

/** A reason can quote its event. The entry has those of its first events, in their order. */
function withReasonsOf(blob: Blob, isKept: readonly boolean[]): Metadata {
  const entry = entryOf(blob) as Entry;
  const causes = (entry.causes as Rejection[]).filter((_, index) => isKept[index]);
  const message = rejectedMessage(isKept.filter(Boolean).length, causes[0]);
  const code = causes[0]?.code ?? entry.code;
  return { ...blob.metadata, ...metadataOf({ ...entry, code }, { message, causes }) };
}
