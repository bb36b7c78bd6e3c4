// Adds to the list that the pipeline applies, and lifts from it. Each suppression has a record beside
// the list, which tells who made it and holds no hash.

import { sha256 } from '../../../lake/digest.ts';
import { changeJson, readJson } from '../../../lake/json-blob.ts';
import type { Lake, Page } from '../../../lake/lake.ts';
import { matchesStream, overlap, type Stream } from '../../../lake/stream.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { keyFields, pointerOfField } from '../../../pipeline/key.ts';
import { Seal } from '../../../pipeline/redaction/index.ts';
import { combinations, comparable, type Subject } from '../../../pipeline/subjects/values.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import {
  changeList,
  entriesOf,
  type Group,
  type GroupHead,
  HASH_BYTES,
  hashOf,
  ID_BYTES,
  type List,
  withEntries,
  withoutEntries,
} from '../../../pipeline/suppression/list.ts';
import { formsOf, partsOfKey } from '../../../pipeline/suppression/suppressor.ts';
import { auditPage } from '../audit.ts';
import type { Lifted, Suppression } from './shapes.ts';

const RECORDS = 'system/suppressions/records/';
const HASH = /^[\da-f]{64}$/;

const pathOf = (id: string): string => `${RECORDS}${id}.json`;

export async function readSuppression(lake: Lake, id: string): Promise<Suppression | undefined> {
  if (!/^[\da-f]{16}$/.test(id)) return undefined;
  return (await readJson<Suppression>(lake, pathOf(id)))?.value;
}

export const suppressionsPage = (lake: Lake, cursor?: string): Promise<Page<Suppression>> =>
  auditPage(lake, RECORDS, cursor);

export interface Request {
  readonly streams: string;
  readonly subjects: readonly Subject[];
  readonly by: string;
  /** Those that an erasure has found for the subjects in one stream. */
  readonly keys?: { readonly stream: Stream; readonly keys: readonly string[] };
}

/** A value for each of the pointers. */
type Item = Pick<GroupHead, 'streams' | 'pointers' | 'isKey'> & { readonly values: string[] };

/** The same subjects and streams make one suppression, however many erasures add their keys to it. */
export async function addSuppression(pipeline: Pipeline, request: Request): Promise<Suppression> {
  const { lake, config } = pipeline;
  const { streams, subjects, by, keys } = request;
  const values = subjects.flatMap((subject) => {
    const lists = Object.values(subject).map((given) => given.map(comparable));
    return combinations(lists).map((values) => ({
      streams,
      pointers: Object.keys(subject),
      values,
    }));
  });
  const pointers = keys ? keyFields(settingsOf(config, keys.stream)).map(pointerOfField) : [];
  const ofKeys = (keys && pointers.length > 0 ? keys.keys : []).map((key) => ({
    ...{ streams: keys?.stream as Stream, pointers, isKey: true },
    values: partsOfKey(key, pointers),
  }));
  const secret = secretFor(pipeline, streams);
  let id = '';
  const record = (stored: Suppression | undefined): (Suppression & { format: 1 }) | undefined => {
    if (stored && !stored.lifted) return undefined;
    const fields = [...new Set(subjects.flatMap(Object.keys))];
    const created = pipeline.now().toISOString();
    return { format: 1, id, streams, fields, subjects: subjects.length, by, created };
  };
  let suppression: Suppression | undefined;
  await changeList(lake, async (list) => {
    const own = hashesOf(pipeline, list, values, secret);
    const hashes = own.flatMap(({ hashes }) => hashes.map((hash) => hash.toString('hex')));
    id = sha256(streams + hashes.sort().join()).slice(0, 2 * ID_BYTES);
    // First, so that nothing is dropped by a suppression that cannot be listed.
    suppression = await changeJson(lake, pathOf(id), record);
    const tag = Buffer.from(id, 'hex');
    return [...own, ...hashesOf(pipeline, list, ofKeys, secret)].reduce(
      (changed, { head, hashes }) =>
        withEntries(
          changed,
          head,
          hashes.map((hash) => Buffer.concat([hash, tag]))
        ),
      list
    );
  });
  await pipeline.suppressions?.announce();
  return suppression as Suppression;
}

/** Where a stream hides values from the lake's readers, the list must not let them try guesses. */
function secretFor(pipeline: Pipeline, streams: string): GroupHead['secret'] {
  const name = Object.entries(pipeline.config.streams).find(
    ([pattern, { sensitive }]) => sensitive && overlap(pattern, streams)
  )?.[1].sensitive?.secret;
  return name === undefined ? undefined : { name, keyId: new Seal(pipeline, name).keyId };
}

function hashesOf(
  pipeline: Pipeline,
  { key }: List,
  items: readonly Item[],
  secret: GroupHead['secret']
): { head: GroupHead; hashes: Buffer[] }[] {
  const byHead = new Map<string, string[][]>();
  for (const { values, ...shared } of items) {
    const isHashed = values.some((value) => HASH.test(value));
    const isAddress = values.some((value) => value.includes('@'));
    const name = JSON.stringify({ ...shared, isHashed, isAddress, secret } satisfies GroupHead);
    const own = byHead.get(name) ?? [];
    own.push(values);
    byHead.set(name, own);
  }
  return [...byHead].map(([name, own]) => {
    const head: GroupHead = JSON.parse(name);
    const hash = hashOf(pipeline, key, head);
    return { head, hashes: own.map(hash) };
  });
}

/** With all its values and keys. */
export function liftSuppression(pipeline: Pipeline, id: string, by: string): Promise<Lifted> {
  return lift(pipeline, by, () => (_group, _entry, own) => own === id, [id]);
}

/** Lifts these people from the suppressions inside a pattern. One that has nobody left goes with its keys. */
export function liftSubjects(
  pipeline: Pipeline,
  { streams, subjects, by }: Request
): Promise<Lifted> {
  return lift(pipeline, by, ({ key, groups }) => {
    const hashesIn = (group: Group): string[] => {
      const named = subjects.filter((subject) => group.pointers.every((each) => subject[each]));
      if (!matchesStream(streams, group.streams) || named.length === 0) return [];
      const [hash, forms] = [hashOf(pipeline, key, group), formsOf(pipeline, group)];
      return named
        .flatMap((subject) => combinations(group.pointers.map((it) => forms(subject[it] ?? []))))
        .map((values) => hash(values).toString('hex'));
    };
    const wanted = new Map(groups.map((group) => [group, new Set(hashesIn(group))]));
    return (group, entry) => !!wanted.get(group)?.has(entry.toString('hex', 0, HASH_BYTES));
  });
}

async function lift(
  pipeline: Pipeline,
  by: string,
  testOf: (list: List) => Parameters<typeof withoutEntries>[1],
  named: readonly string[] = []
): Promise<Lifted> {
  const { lake } = pipeline;
  let [values, touched, ended] = [0, new Set<string>(), new Set<string>()];
  await changeList(lake, async (list) => {
    [values, touched] = [0, new Set()];
    const isLifted = testOf(list);
    const counted = (id: string): boolean => {
      values++;
      return touched.add(id).size > 0;
    };
    const rest = withoutEntries(
      list,
      (group, entry, id) => isLifted(group, entry, id) && counted(id)
    );
    ended = new Set([...named, ...touched]);
    for (const group of rest.groups.filter(({ isKey }) => !isKey)) {
      for (const { id } of entriesOf(group)) ended.delete(id);
    }
    return values > 0 ? withoutEntries(rest, (_, __, id) => ended.has(id) && counted(id)) : list;
  });
  await pipeline.suppressions?.announce();
  const lifted = { by, time: pipeline.now().toISOString() };
  for (const id of ended) {
    await changeJson<Suppression>(lake, pathOf(id), (stored) =>
      stored && !stored.lifted ? { ...stored, lifted } : undefined
    );
  }
  return { values, suppressions: [...touched] };
}
