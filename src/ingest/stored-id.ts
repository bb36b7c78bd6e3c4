import { LRUCache } from 'lru-cache';
import type { Extension } from '../formats/decoded.ts';
import { createJson } from '../lake/json-blob.ts';
import type { Metadata } from '../lake/lake.ts';
import { everyItem } from '../lake/pages.ts';
import { rawPath } from '../lake/paths.ts';
import type { Stream } from '../lake/stream.ts';
import { redactorOf, Seal, secretNames } from '../redaction/index.ts';
import { REJECTED_PART } from './quarantine/rejected-part.ts';
import type { Pipeline, Submission } from './submission.ts';

// An id that holds a sensitive value is stored as its keyed hash. Whether it holds one depends on
// the payload and the settings, and the hash on the secret, so an id can have several stored forms.
// A stream notes each secret that it has hashed an id with, and looks under the other forms before
// it writes. Other streams are spared those requests.

const folderOf = (stream: Stream): string => `system/hashed-ids/${stream}/`;

/** Only another value under a hashed id can come unnoticed within this time. */
const CACHE_MS = 60_000;
const caches = new WeakMap<Pipeline, LRUCache<Stream, string[]>>();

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
  const current = redactorOf(pipeline, stream)?.seal;
  const seals = [
    ...(current ? [current] : []),
    ...sealsOf(pipeline, await listed(pipeline, stream)),
  ];
  return [...new Set([id, ...seals.map((seal) => hashedId(seal, id))])];
}

/** For a stream with sensitive fields: the form that is taken already, or else the one to take. */
export async function chooseStoredId(
  pipeline: Pipeline,
  { stream, id }: Submission,
  { seal, isSensitive, extension, dryRun }: Choice
): Promise<string> {
  const { lake } = pipeline;
  const noted = await notedSecrets(pipeline, stream);
  const own = isSensitive ? hashedId(seal, id) : id;
  const others = [id, ...sealsOf(pipeline, noted).map((each) => hashedId(each, id))];
  for (const other of new Set(others)) {
    if (other !== own && (await lake.head(rawPath(stream, other, extension)))) return other;
  }
  if (isSensitive && !dryRun && !noted.includes(seal.name)) {
    await createJson(lake, `${folderOf(stream)}${seal.name}.json`, { format: 1 });
    noted.push(seal.name);
  }
  return own;
}

interface Choice {
  readonly seal: Seal;
  readonly isSensitive: boolean;
  readonly extension: Extension;
  readonly dryRun: boolean;
}

/** The id that the payload in a quarantine or spool entry came with, if the entry has it sealed. */
export function unsealedId(pipeline: Pipeline, metadata: Metadata): string | undefined {
  const { sealed_id: sealed } = metadata;
  return sealed && Seal.on(pipeline, metadata)?.openText(sealed);
}

function sealsOf(pipeline: Pipeline, names: readonly string[]): Seal[] {
  if (names.length === 0) return [];
  const set = secretNames(pipeline);
  return names.filter((name) => set.includes(name)).map((name) => new Seal(pipeline, name));
}

async function notedSecrets(pipeline: Pipeline, stream: Stream): Promise<string[]> {
  const cache =
    caches.get(pipeline) ?? new LRUCache({ max: 1000, ttl: CACHE_MS, ttlResolution: 0 });
  caches.set(pipeline, cache);
  const known = cache.get(stream);
  if (known) return known;
  const names = await listed(pipeline, stream);
  cache.set(stream, names);
  return names;
}

async function listed({ lake }: Pipeline, stream: Stream): Promise<string[]> {
  const folder = folderOf(stream);
  const names: string[] = [];
  for await (const { path } of everyItem((cursor) => lake.list(folder, { cursor }))) {
    names.push(path.slice(folder.length, -'.json'.length));
  }
  return names;
}
