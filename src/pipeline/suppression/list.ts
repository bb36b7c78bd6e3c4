// Whose records are dropped: one blob of keyed hashes, which changes by its ETag.

import { createHmac, randomBytes } from 'node:crypto';
import { LakegateError } from '../../base/errors/error.ts';
import { CONFLICT, retryConflicts } from '../../base/retry.ts';
import { createJson, readJson, replaceJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { type Secrets, sealWithKey } from '../redaction/seal.ts';

export const LIST_PATH = 'system/suppressions/list.json';

/** An entry is a hash, and then the id of the suppression that it belongs to. */
export const HASH_BYTES = 16;
export const ID_BYTES = 8;
export const ENTRY_BYTES = HASH_BYTES + ID_BYTES;

/** What the entries of a group have in common. */
export interface GroupHead {
  /** A stream or a pattern. */
  readonly streams: string;
  readonly pointers: readonly string[];
  /** Set where the pointers are a stream's `key`, whose values are compared exactly. */
  readonly isKey?: boolean | undefined;
  /** Set where the values were known only as a sensitive field's hashes. */
  readonly isHashed?: boolean | undefined;
  /** Set where a value has an `@`. It spares the hashing of most words in a search. */
  readonly isAddress?: boolean | undefined;
  /** The secret of the sensitive fields, if any. Then the list's own key does not give the hashes. */
  readonly secret?: { readonly name: string; readonly keyId: string } | undefined;
}

export interface Group extends GroupHead {
  /** Ascending, in base64. */
  readonly entries: string;
}

export interface List {
  readonly format: 1;
  readonly key: string;
  readonly groups: readonly Group[];
}

export const readList = (lake: Lake): Promise<{ value: List; etag: string } | undefined> =>
  readJson(lake, LIST_PATH);

/** `change` gives the list itself to leave it as it is. It runs again when another writer came first. */
export async function changeList(lake: Lake, change: (list: List) => Promise<List>): Promise<void> {
  await retryConflicts(async () => {
    const stored = await readList(lake);
    if (stored === undefined) {
      // Before anything is derived from the key, since another writer's may be the one that stays.
      const key = randomBytes(32).toString('base64');
      await createJson(lake, LIST_PATH, { format: 1, key, groups: [] } satisfies List);
      return CONFLICT;
    }
    const changed = await change(stored.value);
    if (changed === stored.value) return true;
    return (await replaceJson(lake, LIST_PATH, changed, stored.etag)) || CONFLICT;
  });
}

/** Takes a value for each of a group's pointers. */
export type Hash = (values: readonly string[]) => Buffer;

export function hashOf(secrets: Secrets, key: string, { pointers, secret }: GroupHead): Hash {
  const seal = secret && sealWithKey(secrets, secret.keyId);
  if (secret && !seal) {
    const message = `The secret ${secret.name} has changed since a suppression was made with it. Set its former value under any name.`;
    throw new LakegateError('not_configured', message);
  }
  const own = seal?.metadataFingerprint(`suppression ${key}`) ?? key;
  const fields = JSON.stringify(pointers);
  return (values) =>
    createHmac('sha256', own)
      .update(fields + JSON.stringify(values))
      .digest()
      .subarray(0, HASH_BYTES);
}

/** The index of the first entry that does not sort before these bytes. */
function placeOf(entries: Buffer, start: Buffer): number {
  const first = start.readUInt32BE(0);
  let [low, high] = [0, entries.length / ENTRY_BYTES];
  while (low < high) {
    const middle = (low + high) >>> 1;
    const at = middle * ENTRY_BYTES;
    const order =
      entries.readUInt32BE(at) - first ||
      entries.compare(start, 0, start.length, at, at + start.length);
    if (order < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Whether an entry starts with these bytes. */
export function hasEntry(entries: Buffer, start: Buffer): boolean {
  const at = placeOf(entries, start) * ENTRY_BYTES;
  return at < entries.length && start.equals(entries.subarray(at, at + start.length));
}

const nameOf = ({ streams, pointers, isKey, isHashed, isAddress, secret }: GroupHead): string =>
  JSON.stringify([streams, pointers, !!isKey, !!isHashed, !!isAddress, secret?.keyId]);

/** The list itself if it has them all. */
export function withEntries(list: List, head: GroupHead, entries: readonly Buffer[]): List {
  const group = list.groups.find((each) => nameOf(each) === nameOf(head));
  const old = Buffer.from(group?.entries ?? '', 'base64');
  const added = entries
    .filter((entry) => !hasEntry(old, entry))
    .sort(Buffer.compare)
    .filter((entry, index, all) => !all[index - 1]?.equals(entry));
  if (added.length === 0) return list;
  const merged = Buffer.alloc(old.length + added.length * ENTRY_BYTES);
  let [from, to] = [0, 0];
  for (const entry of added) {
    const at = placeOf(old, entry) * ENTRY_BYTES;
    to += old.copy(merged, to, from, at);
    to += entry.copy(merged, to);
    from = at;
  }
  old.copy(merged, to, from);
  const others = list.groups.filter((each) => each !== group);
  return { ...list, groups: [...others, { ...head, entries: merged.toString('base64') }] };
}

export function* entriesOf(group: Group): Generator<{ entry: Buffer; id: string }> {
  const entries = Buffer.from(group.entries, 'base64');
  for (let at = 0; at < entries.length; at += ENTRY_BYTES) {
    const entry = entries.subarray(at, at + ENTRY_BYTES);
    yield { entry, id: entry.toString('hex', HASH_BYTES) };
  }
}

export function withoutEntries(
  list: List,
  isRemoved: (group: Group, entry: Buffer, id: string) => boolean
): List {
  const groups = list.groups.flatMap((group) => {
    const kept = Buffer.alloc(group.entries.length);
    let length = 0;
    for (const { entry, id } of entriesOf(group)) {
      if (!isRemoved(group, entry, id)) length += entry.copy(kept, length);
    }
    return length > 0 ? { ...group, entries: kept.toString('base64', 0, length) } : [];
  });
  return { ...list, groups };
}
