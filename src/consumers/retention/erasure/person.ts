// The edit that removes the subjects' records, and every version of their keys.

import type { StreamSettings } from '../../../operations/config/schema.ts';
import { type KeyOf, keyFields, keyReader, pointerOfField } from '../../../pipeline/key.ts';
import {
  type FieldReader,
  mappedReader,
  type RecordForm,
  recordsInList,
} from '../../../pipeline/subjects/fields.ts';
import { combinations, comparable } from '../../../pipeline/subjects/values.ts';
import { type Subject, Values } from './subjects.ts';
import type { Work } from './work.ts';

export type { RecordForm };

/** With more, looking each one up costs more than reading everything. */
const MAX_NAMED_KEYS = 100;

/** The subjects that name the same fields, each as the JSON of its comparable values. */
interface Group {
  readonly pointers: readonly string[];
  readonly values: Set<string>;
}

export class PersonEdit {
  /** The keys of matching records that it has met, and that the work does not list yet. */
  readonly newKeys = new Set<string>();
  readonly onlyKeys: readonly string[] | undefined;
  readonly #keys: ReadonlySet<string>;
  readonly #values: Values;
  readonly #groups: readonly Group[];
  readonly #settings: StreamSettings;
  readonly #keyOf: KeyOf | undefined;
  readonly #readers = new Map<string, FieldReader>();
  readonly #hasHashedKeys: boolean;

  /** `secrets` are all that may have hashed a field. */
  constructor({ subjects, keys }: Work, settings: StreamSettings, secrets: readonly string[]) {
    const groups = new Map<string, Group>();
    for (const subject of subjects) {
      const pointers = Object.keys(subject);
      const group = groups.get(JSON.stringify(pointers)) ?? { pointers, values: new Set() };
      const lists = Object.values(subject).map((values) => values.map(comparable));
      for (const values of combinations(lists)) group.values.add(JSON.stringify(values));
      groups.set(JSON.stringify(pointers), group);
    }
    this.#groups = [...groups.values()];
    this.#keys = new Set(keys);
    this.#hasHashedKeys = keys.some((key) => /[\da-f]{64}/.test(key));
    this.#values = new Values(subjects, secrets);
    this.#settings = settings;
    this.#keyOf = keyReader(settings);
    const named = this.#keysNamedBy(subjects);
    this.onlyKeys = named && [...new Set([...named, ...keys])];
  }

  /** Undefined unless each subject is a whole key. An address can be stored in any letter case. */
  #keysNamedBy(subjects: Work['subjects']): string[] | undefined {
    const pointers = keyFields(this.#settings).map(pointerOfField);
    const isKey = (subject: Subject): boolean =>
      Object.keys(subject).length === pointers.length &&
      pointers.every((pointer) => subject[pointer]?.every((value) => !value.includes('@')));
    if (subjects.length > MAX_NAMED_KEYS || !subjects.every(isKey)) return undefined;
    const textsOf = (values: readonly string[] = []): string[] =>
      values.flatMap((value) => [value, ...this.#values.hashesOf(value)]);
    return subjects
      .flatMap((subject) => combinations(pointers.map((pointer) => textsOf(subject[pointer]))))
      .map((texts) => (texts.length === 1 ? (texts[0] as string) : JSON.stringify(texts)));
  }

  removesKey(key: string): boolean {
    return this.#keys.has(key) || !!this.onlyKeys?.includes(key);
  }

  record(json: Uint8Array, form: RecordForm): Uint8Array | 'remove' | undefined {
    const items = recordsInList(json);
    if (items === undefined) return this.#isTheirs(json, form, false) ? 'remove' : undefined;
    const kept = items.filter((item) => !this.#isTheirs(item, form, true));
    if (kept.length === items.length) return undefined;
    if (kept.length === 0) return 'remove';
    const parts = kept.flatMap((item, index) => [Buffer.from(index === 0 ? '[' : ','), item]);
    return Buffer.concat([...parts, Buffer.from(']')]);
  }

  mayBeIn(bytes: Uint8Array): boolean {
    return this.#values.mayBeIn(bytes);
  }

  isSurelyIn(bytes: Uint8Array): boolean {
    return this.#values.areIn(bytes);
  }

  #isTheirs(json: Uint8Array, form: RecordForm, isItem: boolean): boolean {
    const isMatch = this.#groups.some(({ pointers, values }) => {
      const lists = pointers.map((pointer) =>
        this.#reader(pointer, form, isItem)(json).flatMap((text) => this.#values.find(text) ?? [])
      );
      if (lists.some((list) => list.length === 0)) return false;
      return combinations(lists).some((each) => values.has(JSON.stringify(each)));
    });
    if (this.#keyOf === undefined || (!isMatch && this.#keys.size === 0)) return isMatch;
    if (form !== 'stored') return isMatch || this.#hasKeyAsSent(json, form);
    const key = this.#keyOf(json);
    if (key === undefined) return isMatch;
    if (this.#keys.has(key)) return true;
    if (isMatch) this.newKeys.add(key);
    return isMatch;
  }

  #hasKeyAsSent(json: Uint8Array, form: RecordForm): boolean {
    const lists = keyFields(this.#settings).map((field) =>
      this.#reader(
        pointerOfField(field),
        form,
        false
      )(json).flatMap((text) => [
        text,
        text.trim(),
        ...(this.#hasHashedKeys ? this.#values.hashesOf(text) : []),
      ])
    );
    return combinations(lists).some((texts) =>
      this.#keys.has(texts.length === 1 ? (texts[0] as string) : JSON.stringify(texts))
    );
  }

  #reader(pointer: string, form: RecordForm, isItem: boolean): FieldReader {
    const name = `${form}${isItem}${pointer}`;
    const known = this.#readers.get(name);
    if (known) return known;
    const reader = mappedReader(this.#settings, pointer, form, isItem);
    this.#readers.set(name, reader);
    return reader;
  }
}
