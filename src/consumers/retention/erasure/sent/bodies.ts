// The places that keep one request or page in one blob: originals, quarantine, pages and the spool.

import { claim } from '../../../../base/memory.ts';
import type { BlobInfo, Metadata } from '../../../../lake/lake.ts';
import type { Stream } from '../../../../lake/stream.ts';
import { streamTypeOf } from '../../../../lake/stream-type.ts';
import { settingsOf } from '../../../../operations/config/stream-settings.ts';
import { rejectedMessage } from '../../../../pipeline/events/excerpt.ts';
import { typeFinder } from '../../../../pipeline/events/routing.ts';
import type { KeptEvents } from '../../../../pipeline/events/rules.ts';
import { type Entry, entryOf, metadataOf } from '../../../../pipeline/quarantine/entry.ts';
import { Seal, unsealed } from '../../../../pipeline/redaction/index.ts';
import type { Rejection } from '../../../../pipeline/steps.ts';
import { UNKNOWN_TYPE } from '../../../../sources/webhooks/identify.ts';
import { schemeOf } from '../../../../sources/webhooks/scheme.ts';
import { deliveryIn, entryOf as spoolEntryOf } from '../../../../sources/webhooks/spool/entry.ts';
import type { SpoolBinding } from '../../../../sources/webhooks/spool/spool.ts';
import { rawPathsOf } from '../scope.ts';
import { type Edited, editPayload, type Sent } from './payload.ts';
import {
  ERASED_MESSAGE,
  type Examine,
  type Finding,
  isLater,
  isNamedIn,
  isQuotedIn,
  mayBeQuotedIn,
  type Task,
} from './task.ts';

/** As it is stored, rewritten, and sealed again. Its reader claims the rest. */
const COPIES = 3;

interface Opened extends BlobInfo {
  readonly body: Uint8Array;
  readonly seal: Seal | undefined;
}

export async function openBlob(
  { runtime }: Task,
  { path, size }: Pick<BlobInfo, 'path' | 'size'>
): Promise<Opened | undefined> {
  await claim(COPIES * size);
  const blob = await runtime.lake.read(path);
  return blob && { ...blob, body: unsealed(runtime, blob), seal: Seal.on(runtime, blob.metadata) };
}

function replace(task: Task, blob: Opened, body: Uint8Array, metadata: Metadata): Promise<boolean> {
  const seal = blob.seal ?? task.seal;
  // A rewrite must not make it look later than another erasure.
  const received = blob.modified.toISOString();
  const options = {
    contentType: blob.contentType,
    metadata: { received, ...metadata, ...seal?.metadata },
  };
  return task.runtime.lake.replace(blob.path, seal?.close(body) ?? body, options, blob.etag);
}

/** False if another version has taken its place. */
export async function removeExamined(
  { runtime: { lake } }: Task,
  blob: Pick<BlobInfo, 'path' | 'etag'>
): Promise<boolean> {
  await lake.removeVersion(blob);
  return (await lake.head(blob.path)) === undefined;
}

const labelsOf = ({ metadata }: Opened): Pick<Sent, 'contentType' | 'contentEncoding'> => ({
  contentType: metadata.content_type,
  contentEncoding: metadata.content_encoding,
});

function relabelled(metadata: Metadata, contentType: string): Metadata {
  const { content_encoding: _, ...others } = metadata;
  return { ...others, content_type: contentType };
}

function findingOf(edited: Edited, apply: () => Promise<boolean>): Finding {
  const { outcome, others, reason } = edited;
  return { outcome, others, reason, ...(outcome !== 'left' && { apply }) };
}

/** For a blob that nothing replays. */
const examineKept =
  (optionsOf: (task: Task, blob: Opened) => Partial<Sent>): Examine =>
  async (task, item) => {
    const blob = task.seal && item.metadata.sealed ? undefined : await openBlob(task, item);
    if (blob === undefined) return undefined;
    const { body, metadata } = blob;
    if (task.seal)
      return { outcome: 'rewritten', apply: () => replace(task, blob, body, metadata) };
    const edited = await editPayload(task, { body, ...optionsOf(task, blob) });
    const rest = edited?.rest;
    const apply = (): Promise<boolean> =>
      rest
        ? replace(task, blob, rest.body, relabelled(metadata, rest.contentType))
        : removeExamined(task, blob);
    return edited && findingOf(edited, apply);
  };

const examineBody = examineKept((_, blob) => labelsOf(blob));

/** A replay writes an original long after its payload was received, and only that tells when. */
export const examineOriginal: Examine = async (task, item) => {
  const { id = '', received = item.modified } = item.metadata;
  for (const path of isLater(task, received) ? rawPathsOf(task.stream, id) : []) {
    if (isLater(task, (await task.runtime.lake.head(path))?.metadata.received)) return undefined;
  }
  return examineBody(task, item);
};

/** Its pull may have been renamed or changed since, and its records then be anywhere in it. */
export const examinePage = examineKept(({ runtime }, { metadata }) => {
  const pull = runtime.config.pulls?.[metadata.pull ?? ''];
  return { kind: 'file', contentType: metadata.content_type, list: pull?.records, isRefused: true };
});

/** A record that tells no type may be of any stream of its source, where 7 is someone else's id. */
function ofStream(task: Task, typeFrom: string | undefined, isOwn: boolean): Sent['belongs'] {
  if (typeFrom === undefined && isOwn) return undefined;
  const typeOf = typeFrom === undefined ? (): string => '' : typeFinder(typeFrom);
  return (record) => {
    const type = typeOf(record);
    if (type !== '') return task.stream.split('/')[1] === streamTypeOf(type);
    const isNamed = isNamedIn(task, record);
    task.doubt.isRaised ||= !isNamed;
    return isNamed;
  };
}

function typePointerOf({ runtime, stream }: Task): string | undefined {
  const type = schemeOf(runtime.config, stream.split('/')[0] as string)?.type;
  return type && 'pointer' in type ? type.pointer : undefined;
}

const eventsOf = ({ events }: Metadata): KeptEvents | undefined =>
  events === undefined ? undefined : JSON.parse(events);

/** Whether an entry of the stream's source may hold records of the stream. */
export function mayBeOfStream({ stream }: Task, { path, metadata }: BlobInfo): boolean {
  const own = path.split('/').slice(1, 3).join('/');
  return own === stream || own.endsWith(`/${UNKNOWN_TYPE}`) || !!eventsOf(metadata)?.isRouted;
}

export const examineEntry: Examine = async (task, item) => {
  if (item.metadata.erased || (task.seal && item.metadata.sealed)) return undefined;
  const blob = await openBlob(task, item);
  const entry = blob && entryOf(blob);
  if (blob === undefined || entry === undefined) return undefined;
  const { body, metadata } = blob;
  const withoutReason = (): Promise<boolean> =>
    replace(task, blob, body, withReason(task, blob, entry, ERASED_MESSAGE, []));
  if (task.seal) return { outcome: 'rewritten', apply: withoutReason };

  const events = eventsOf(metadata);
  const routedBy = events?.isRouted
    ? (events.rules?.typeFrom ??
      settingsOf(task.runtime.config, entry.stream as Stream).events?.typeFrom)
    : undefined;
  const typeFrom = routedBy ?? (entry.stream === task.stream ? undefined : typePointerOf(task));
  const belongs = ofStream(task, typeFrom, entry.stream === task.stream);
  const edited = await editPayload(task, {
    body,
    ...labelsOf(blob),
    events,
    belongs,
    isRefused: true,
  });
  if (edited === undefined) {
    const isQuoted =
      (entry.message !== ERASED_MESSAGE && mayBeQuotedIn(task, metadata.reason)) ||
      isQuotedIn(task, metadata.headers);
    return isQuoted ? { outcome: 'rewritten', apply: withoutReason } : undefined;
  }
  const { rest, lines = [], others = 0 } = edited;
  return findingOf(edited, () => {
    if (rest === undefined) return bury(task, blob, entry);
    // Only the reasons of events tell, by their lines, which record each is about.
    const causes = (events?.isExcerpt ? (entry.causes as Rejection[]) : []).filter(
      (cause) => !lines.includes(cause.line) && !mayBeQuotedIn(task, JSON.stringify(cause))
    );
    const message = events?.isExcerpt ? rejectedMessage(others, causes[0]) : ERASED_MESSAGE;
    return replace(task, blob, rest.body, {
      ...relabelled(withReason(task, blob, entry, message, causes), rest.contentType),
      ...(events && { events: JSON.stringify({ ...events, isExcerpt: true }) }),
    });
  });
};

function withReason(
  task: Task,
  { metadata }: Opened,
  entry: Entry,
  message: string,
  causes: Rejection[]
): Metadata {
  const { headers, ...others } = metadata;
  const reason = metadataOf(entry, { message, causes }).reason as string;
  return { ...others, ...(headers && !isQuotedIn(task, headers) && { headers }), reason };
}

/** An empty blob that is no entry keeps the path, so that the sender's retry stores nothing. */
function bury(task: Task, blob: Opened, { id, received }: Entry): Promise<boolean> {
  if (mayBeQuotedIn(task, id)) return removeExamined(task, blob);
  const options = { contentType: blob.contentType, metadata: { erased: task.erasure, received } };
  return task.runtime.lake.replace(blob.path, new Uint8Array(), options, blob.etag);
}

export const spoolOf = ({ runtime }: Task): R2Bucket | undefined =>
  (runtime as Partial<SpoolBinding>).env?.SPOOL;

export const examineSpooled: Examine = async (task, { path: key, size, metadata }) => {
  const { runtime, stream } = task;
  const bucket = spoolOf(task) as R2Bucket;
  if (task.seal && metadata.sealed) return undefined;
  await claim(COPIES * size);
  const object = await bucket.get(key);
  if (object === null) return undefined;
  const delivery = deliveryIn(runtime, { key, metadata, body: await object.bytes() });
  // A key never stands for two contents, so what is left gets its own.
  const putInstead = async (rest: Partial<typeof delivery> | undefined): Promise<boolean> => {
    const entry = rest && spoolEntryOf(runtime, { ...delivery, ...rest });
    if (entry) await bucket.put(entry.key, entry.body, { customMetadata: entry.metadata });
    if (entry?.key !== key) await bucket.delete(key);
    return true;
  };
  if (task.seal) return { outcome: 'rewritten', apply: () => putInstead({}) };
  const isOwn = `${delivery.source}/${delivery.type}` === stream;
  const belongs = ofStream(task, isOwn ? undefined : typePointerOf(task), isOwn);
  const edited = await editPayload(task, { ...delivery, belongs });
  const rest = edited?.rest && { ...edited.rest, contentEncoding: undefined };
  return edited && findingOf(edited, () => putInstead(rest));
};
