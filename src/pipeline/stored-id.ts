import { LRUCache } from 'lru-cache';
import { createJson } from '../lake/json-blob.ts';
import type { Metadata } from '../lake/lake.ts';
import { everyItem } from '../lake/pages.ts';
import { rawPath } from '../lake/paths.ts';
import type { Stream } from '../lake/stream.ts';
import type { Prepared } from './prepare.ts';
import { REJECTED_PART } from './quarantine/rejected-part.ts';
import { looksSensitive, redactorOf, Seal, sealWithKey } from './redaction/index.ts';
import type { Pipeline, Submission } from './submission.ts';

// An id that holds a sensitive value is stored as its keyed hash. Whether it holds one depends on
// the payload and the settings, and the hash on the secret, so an id can have several stored forms.
// A stream notes each secret that it has hashed an id with, and looks under the other forms before
// it writes. Other streams are spared those requests.

const folderOf = (stream: Stream): string => `system/hashed-ids/${stream}/`;

/** Ends the note of a secret whose hashes are only in quarantine or in segments, where no write need look. */
const UNREAD = '.unread';

/** For ids that are not sensitive today. A sensitive one does not rely on the cache. */
const CACHE_MS = 60_000;
const caches = new WeakMap<Pipeline, LRUCache<Stream, Set<string>>>();

/** The suffix of rejected records stays, since erasure finds them by it. */
export function hashedId(seal: Seal, id: string): string {
  const [own = ''] = id.split(REJECTED_PART);
  return seal.fingerprint(own) + id.slice(own.length);
}

/** Each form under which a payload that was sent with this id may be stored, the id itself first. */
export async function storedIdsOf(
  pipeline: Pipeline,
  stream: Stream,
  id: string
): Promise<string[]> {
  const seals = await idSealsOf(pipeline, stream);
  return [...new Set([id, ...seals.map((seal) => hashedId(seal, id))])];
}

/** Those that the stream's ids may be hashed with. */
export async function idSealsOf(pipeline: Pipeline, stream: Stream): Promise<Seal[]> {
  const current = redactorOf(pipeline, stream)?.seal;
  const keyIds = [...(await listed(pipeline, stream))].map((name) => name.replace(UNREAD, ''));
  return [...(current ? [current] : []), ...sealsOf(pipeline, keyIds)];
}

/** The form that is taken already, or else the one to take. */
export async function chooseStoredId(
  pipeline: Pipeline,
  { stream, id }: Submission,
  { decoded, redactor, hasSensitiveId }: Prepared,
  dryRun: boolean
): Promise<string> {
  // A stream may have had sensitive fields once. Most ids are spared the listing that tells.
  if (!redactor && !looksSensitive(id)) return id;
  const { lake } = pipeline;
  const seal = hasSensitiveId ? redactor?.seal : undefined;
  // While a change of secret is deployed, another isolate may just have used the other one.
  const noted = await notedKeys(pipeline, stream, { isFresh: seal !== undefined });
  const own = seal ? hashedId(seal, id) : id;
  for (const other of [id, ...sealsOf(pipeline, noted).map((each) => hashedId(each, id))]) {
    if (other !== own && (await lake.head(rawPath(stream, other, decoded.extension)))) return other;
  }
  if (seal && !dryRun && !noted.has(seal.keyId)) {
    await createJson(lake, `${folderOf(stream)}${seal.keyId}.json`, { format: 1 });
    noted.add(seal.keyId);
  }
  return own;
}

/** For a payload that could not be read, and so has not told whether its id is sensitive. */
export async function hashUnreadId(
  { lake }: Pipeline,
  { stream, id }: Submission,
  seal: Seal
): Promise<string> {
  await createJson(lake, `${folderOf(stream)}${seal.keyId}${UNREAD}.json`, { format: 1 });
  return hashedId(seal, id);
}

/** Before ids of events are hashed with this seal, so that they are found after a change of secret. */
export async function noteEventSeal(pipeline: Pipeline, stream: Stream, seal: Seal): Promise<void> {
  const noted = await notedKeys(pipeline, stream, { isFresh: false });
  const name = seal.keyId + UNREAD;
  if (noted.has(name)) return;
  await createJson(pipeline.lake, `${folderOf(stream)}${name}.json`, { format: 1 });
  noted.add(name);
}

/** The id that the payload in a quarantine or spool entry came with, if the entry has it sealed. */
export function unsealedId(pipeline: Pipeline, metadata: Metadata): string | undefined {
  const { sealed_id: sealed } = metadata;
  return sealed && Seal.on(pipeline, metadata)?.openText(sealed);
}

function sealsOf(pipeline: Pipeline, keyIds: Iterable<string>): Seal[] {
  return [...keyIds].flatMap((keyId) => sealWithKey(pipeline, keyId) ?? []);
}

async function notedKeys(
  pipeline: Pipeline,
  stream: Stream,
  { isFresh }: { isFresh: boolean }
): Promise<Set<string>> {
  const cache =
    caches.get(pipeline) ?? new LRUCache({ max: 1000, ttl: CACHE_MS, ttlResolution: 0 });
  caches.set(pipeline, cache);
  const known = cache.get(stream);
  if (known && !isFresh) return known;
  const keyIds = await listed(pipeline, stream);
  cache.set(stream, keyIds);
  return keyIds;
}

async function listed({ lake }: Pipeline, stream: Stream): Promise<Set<string>> {
  const folder = folderOf(stream);
  const keyIds = new Set<string>();
  for await (const { path } of everyItem((cursor) => lake.list(folder, { cursor }))) {
    keyIds.add(path.slice(folder.length, -'.json'.length));
  }
  return keyIds;
}
