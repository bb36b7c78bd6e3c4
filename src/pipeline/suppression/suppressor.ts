import { MIB } from '../../base/units.ts';
import { bufferOf } from '../../canonical/bytes.ts';
import type { ReadingSettings } from '../../operations/config/settings/batches.ts';
import { type KeyOf, keyReader } from '../key.ts';
import { hashWith } from '../redaction/rewrite.ts';
import { everySeal, type Secrets } from '../redaction/seal.ts';
import { mappedReader, type RecordForm, recordsInList } from '../subjects/fields.ts';
import { combinations, comparable, isDistinctive, unescaped } from '../subjects/values.ts';
import { type GroupHead, hasEntry, hashOf } from './list.ts';

const MAX_WORD_LENGTH = 1024;
/** Each word costs a hash. */
export const MAX_SEARCHED_BYTES = 4 * MIB;
/** Quoted texts, cells, and words. */
const WORDS = [/[^"]+/g, /[^",;|\t]+/g, /[^\s"',;|:=&<>()[\]{}\p{Cc}]+/gu];

export interface LoadedList {
  readonly key: string;
  readonly groups: readonly (GroupHead & { readonly entries: Buffer })[];
}

/** The values that a record has in each of a group's fields. */
type Read = (json: Uint8Array) => string[][];

interface Group extends GroupHead {
  has(lists: readonly (readonly string[])[]): boolean;
  readonly readers: Map<string, Read>;
}

/** Tells the records of suppressed people in one stream, before their sensitive fields are taken out. */
export class Suppressor {
  readonly #groups: readonly Group[];
  readonly #settings: ReadingSettings;

  constructor(secrets: Secrets, { key, groups }: LoadedList, settings: ReadingSettings) {
    this.#settings = settings;
    this.#groups = groups.map((group) => {
      const hash = hashOf(secrets, key, group);
      const forms = formsOf(secrets, group);
      const has: Group['has'] = (lists) =>
        combinations(lists.map(forms)).some(
          (values) =>
            values.some((value) => value.includes('@')) === !!group.isAddress &&
            hasEntry(group.entries, hash(values))
        );
      return { ...group, has, readers: new Map() };
    });
  }

  /** The fields that it goes by. */
  get pointers(): string[] {
    return [...new Set(this.#groups.flatMap(({ pointers }) => pointers))];
  }

  /** Undefined keeps a record. Of a list, it gives the items that are other people's. */
  record(json: Uint8Array, form: RecordForm): Uint8Array | 'remove' | undefined {
    const items = recordsInList(json);
    if (items === undefined) return this.isTheirs(json, form) ? 'remove' : undefined;
    const kept = items.filter((item) => !this.isTheirs(item, form, true));
    if (kept.length === items.length) return undefined;
    return kept.length === 0 ? 'remove' : listOf(kept);
  }

  isTheirs(json: Uint8Array, form: RecordForm, isItem = false): boolean {
    return this.#groups.some((group) => {
      const name = form + isItem;
      const read = group.readers.get(name) ?? this.#readerOf(group, form, isItem);
      group.readers.set(name, read);
      return group.has(read(json));
    });
  }

  /** For what cannot be read as records: whether a word or cell of it is a suppressed value. */
  mayBeIn(bytes: Uint8Array): boolean {
    const groups = this.#groups.filter(({ pointers, isKey }) => pointers.length === 1 && !isKey);
    // Without its zeros, UTF-16 reads as UTF-8 does.
    const start = bufferOf(bytes).toString('utf8', 0, MAX_SEARCHED_BYTES).replaceAll('\0', '');
    const text = unescaped(start);
    const needsAt = groups.every(({ isAddress }) => isAddress);
    for (const [line] of groups.length > 0 ? text.matchAll(/[^\r\n]+/g) : []) {
      if (needsAt && !line.includes('@')) continue;
      const words = [...new Set(WORDS.flatMap((pattern) => line.match(pattern) ?? []))].filter(
        (word) => word.length <= MAX_WORD_LENGTH && isDistinctive(word)
      );
      if (groups.some((group) => group.has([words]))) return true;
    }
    return false;
  }

  #readerOf({ pointers, isKey }: Group, form: RecordForm, isItem: boolean): Read {
    const readers = pointers.map((pointer) => mappedReader(this.#settings, pointer, form, isItem));
    const byFields: Read = (json) => readers.map((read) => read(json));
    if (!isKey) return byFields;
    const keyOf = keyReader({ key: [...pointers] }) as KeyOf;
    const byKey: Read = (json) => {
      const key = keyOf(json);
      return key === undefined ? [[]] : partsOfKey(key, pointers).map((part) => [part]);
    };
    const isMapped = form !== 'stored' && this.#settings.mapping !== undefined;
    const [first, second] = isMapped ? [byFields, byKey] : [byKey, byFields];
    return (json) => {
      const lists = first(json);
      return lists.every((texts) => texts.length > 0) ? lists : second(json);
    };
  }
}

export const partsOfKey = (key: string, pointers: readonly string[]): string[] =>
  pointers.length === 1 ? [key] : JSON.parse(key);

export function listOf(items: readonly Uint8Array[]): Uint8Array {
  const parts = items.flatMap((item, index) => [Buffer.from(index === 0 ? '[' : ','), item]);
  return Buffer.concat([...parts, Buffer.from(']')]);
}

/** What gives the values that a group may have for a field's texts. */
export function formsOf(
  secrets: Secrets,
  { isKey, isHashed }: GroupHead
): (texts: readonly string[]) => string[] {
  const hashing = isHashed ? everySeal(secrets).map(({ name }) => secrets.secret(name)) : [];
  const formsOfOne = (text: string): string[] => [
    ...(isKey ? [text, text.trim()] : [comparable(text)]),
    ...hashing.map((secret) => hashWith(secret, text)),
  ];
  return (texts) => [...new Set(texts.flatMap(formsOfOne))];
}
