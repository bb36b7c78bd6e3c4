import { createDecipheriv, createHash, hkdfSync } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { parse } from 'yaml';
import type { Evidence, Notice, Stored, TableRow } from './evidence.ts';
import {
  CANARY,
  type Marked,
  PII_SECRET,
  type PlannedEvent,
  SINKS_OF,
  type Submission,
} from './plan.ts';

/** A YAML blob's digest is that of its value as canonical JSON. */
function digestOf(blob: Stored) {
  const isYaml = blob.path.endsWith('.yaml');
  const hashed = isYaml ? `${JSON.stringify(recordsIn(blob)[0], null, 2)}\n` : blob.bytes;
  return `sha256:${createHash('sha256').update(hashed).digest('hex')}`;
}

const isManifest = ({ path }: Stored) => path.endsWith('/_manifest.json');
const folderOf = (path: string) => path.slice(0, path.lastIndexOf('/'));
const isPart = ({ path }: Stored) => /\/part-\d+\.ndjson$/.test(path);

export const isSegment = ({ path }: Stored) => /^raw\/.*\.ndjson\.gz$/.test(path);
const contentOf = (blob: Stored) => (isSegment(blob) ? gunzipSync(blob.bytes) : blob.bytes);
const linesIn = (text: string) =>
  text.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));

function recordsIn(blob: Stored): Marked[] {
  const text = contentOf(blob).toString();
  if (/\.ndjson(\.gz)?$/.test(blob.path)) return linesIn(text);
  return [blob.path.endsWith('.json') ? JSON.parse(text) : parse(text)];
}

function grouped<Item>(items: Item[], keyOf: (item: Item) => string | undefined) {
  const groups = new Map<string | undefined, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** A place holds each due record once, with the value that was sent, and nothing else. */
function* exactlyOnce(place: string, due: Marked[], held: Marked[]) {
  const found = grouped(held, ({ mark }) => mark);
  for (const record of due) {
    const copies = found.get(record.mark) ?? [];
    found.delete(record.mark);
    if (copies.length === 0) yield `${place}: lost ${record.mark}`;
    else if (copies.length > 1) yield `${place}: repeated ${record.mark}`;
    else if (!isDeepStrictEqual(copies[0], record)) yield `${place}: altered ${record.mark}`;
  }
  for (const mark of found.keys()) yield `${place}: unexpected ${mark}`;
}

/** A typed column holds what its record does, and no two rows of a stream share a `_sequence`. */
function* soundColumns(rows: TableRow[]) {
  const numbered = grouped(rows, ({ path, sequence }) => `${path.split('/', 3)} ${sequence}`);
  for (const [number, same] of numbered) if (same.length > 1) yield `zone: shared ${number}`;
  for (const { path, mark, record } of rows) {
    if (mark !== JSON.parse(record).mark) yield `zone: mistyped ${path}`;
  }
}

function* wholeBlobs(landed: Submission[], raw: Stored[]) {
  const digests = new Map(raw.map((blob) => [blob.path, digestOf(blob)]));
  for (const blob of raw) {
    const { path, bytes, metadata } = blob;
    if (isManifest(blob)) {
      for (const part of JSON.parse(bytes.toString()).parts) {
        if (digests.get(part.path) !== part.digest) yield `raw: partial ${path}`;
      }
    } else if (metadata.digest !== digests.get(path)) yield `raw: partial ${path}`;
    if (isPart(blob) && !digests.has(`${folderOf(path)}/_manifest.json`))
      yield `raw: no manifest for ${path}`;
  }
  for (const { receipt: { path, digest } = {} } of landed) {
    if (path && digest && digests.has(path) && digests.get(path) !== digest)
      yield `raw: overwritten ${path}`;
  }
}

/** Each shard numbers its segments from 1 with no gap, and each segment tells its count. */
function* wholeSegments(segments: Stored[]) {
  for (const [shard, own] of grouped(segments, ({ path }) => path.replace(/-\d+\.nd.*/, ''))) {
    const numbers = new Set(own.map(({ path }) => Number(/(\d+)\.nd/.exec(path)?.[1])));
    if (own.some((_, n) => !numbers.has(n + 1))) yield `raw: gap in ${shard}`;
  }
  for (const blob of segments) {
    if (Number(blob.metadata.events) !== recordsIn(blob).length)
      yield `raw: miscounted ${blob.path}`;
  }
}

const isAccepted = ({ verdicts }: PlannedEvent) => verdicts.includes('accepted');

/** One value wins each id, and every receipt says the same of an event. */
function* judged(events: PlannedEvent[]) {
  for (const event of events) {
    if (new Set(event.verdicts).size > 1) yield `events: two verdicts for ${event.sent.mark}`;
    if (!event.record && isAccepted(event)) yield `events: accepted ${event.sent.mark}`;
  }
  const valid = events.filter(({ record }) => record);
  for (const [id, rivals] of grouped(valid, ({ sent }) => sent.event_id as string)) {
    const winners = rivals.filter(isAccepted).length;
    if (winners !== 1) yield `events: ${winners} winners of ${id}`;
  }
}

const SEAL_KEY = Buffer.from(hkdfSync('sha256', PII_SECRET, '', 'lakegate seal 1', 32));

/** No body here is longer than one sealed frame. */
function unsealed({ bytes, metadata }: Stored) {
  if (metadata.sealed === undefined) return bytes;
  const cipher = createDecipheriv('aes-256-gcm', SEAL_KEY, bytes.subarray(0, 12));
  cipher.setAAD(Buffer.from('0')).setAuthTag(bytes.subarray(-16));
  return Buffer.concat([cipher.update(bytes.subarray(12, -16)), cipher.final()]);
}

function* quarantined(plan: Submission[], landed: Set<Submission>, quarantine: Stored[]) {
  const keyOf = (body: Buffer | string) => Buffer.from(body).toString('latin1').trim();
  const kept = grouped(quarantine, (entry) => keyOf(unsealed(entry)));
  for (const submission of plan) {
    for (const body of landed.has(submission) ? submission.setAside : [submission.body]) {
      const copies = kept.get(keyOf(body))?.length ?? 0;
      kept.delete(keyOf(body));
      if (copies !== 1) yield `quarantine: ${copies} entries for ${submission.id}`;
    }
  }
  for (const [{ path }] of kept.values()) yield `quarantine: unexpected ${path}`;
}

export const holdsEvents = (entry: Stored) => unsealed(entry).includes('"event_id"');

/** A rejected event that is sent again among others is in an entry again. */
function* quarantinedEvents(events: PlannedEvent[], entries: Stored[]) {
  const held = entries.flatMap((entry) => linesIn(unsealed(entry).toString()));
  const kept = grouped(held, ({ mark }) => mark);
  for (const { sent } of events.filter((event) => !isAccepted(event))) {
    const copies = kept.get(sent.mark) ?? [];
    kept.delete(sent.mark);
    if (copies.length === 0) yield `quarantine: lost ${sent.mark}`;
    if (copies.some((copy) => !isDeepStrictEqual(copy, sent)))
      yield `quarantine: altered ${sent.mark}`;
  }
  for (const mark of kept.keys()) yield `quarantine: unexpected ${mark}`;
}

const goesTo = (sink: string, stream: string): boolean => SINKS_OF[stream].includes(sink);

/** A notice may be repeated, but only under the same id. A shard's closing segment gets none. */
function* noticed(sink: string, notices: Notice[], raw: Stored[]) {
  const about = grouped(notices, ({ data }) => data.path ?? data.manifest);
  about.delete(undefined);
  for (const blob of raw) {
    const { path } = blob;
    if (isPart(blob) || blob.metadata.events === '0') continue;
    if (!goesTo(sink, path.split('/').slice(1, 3).join('/'))) continue;
    const ids = new Set(about.get(path)?.map(({ id }) => id));
    about.delete(path);
    if (ids.size !== 1) yield `${sink}: ${ids.size} ids for ${path}`;
  }
  for (const path of about.keys()) yield `${sink}: unexpected ${path}`;
}

/** Names count down from this, so that a listing begins with the newest. */
const LAST_VERSION = 999_999_999_999;

/** Each journal counts from 1 with no gap, and names each payload and manifest in `raw/` once. */
function* journalled({ raw, others }: Evidence) {
  const commits = others.filter(({ path }) => /^system\/journal\/.*\/segments\//.test(path));
  for (const [folder, own] of grouped(commits, ({ path }) => folderOf(path))) {
    const names = new Set(own.map(({ path }) => Number(/(\d+)\.json$/.exec(path)?.[1])));
    if (own.some((_, n) => !names.has(LAST_VERSION - 1 - n))) yield `journal: gap in ${folder}`;
  }
  const events = commits.flatMap(({ path, bytes }) => {
    const stream = path.split('/').slice(2, 4).join('/');
    return JSON.parse(bytes.toString()).events.map((event: object) => ({ ...event, stream }));
  });
  const about = grouped(events, ({ path, data }) => path ?? data.manifest);
  about.delete(undefined);
  for (const blob of raw.filter((blob) => !isPart(blob))) {
    const { path, metadata } = blob;
    const [event, again] = about.get(path) ?? [];
    about.delete(path);
    if (event === undefined) yield `journal: lost ${path}`;
    else if (again) yield `journal: repeated ${path}`;
    else if (!path.startsWith(`raw/${event.stream}/`)) yield `journal: misplaced ${path}`;
    else if (!isManifest(blob) && event.digest !== metadata.digest)
      yield `journal: altered ${path}`;
  }
  for (const path of about.keys()) yield `journal: unexpected ${path}`;
}

function* leaks({ raw, quarantine, others, logs, secrets }: Evidence) {
  for (const blob of [...raw, ...quarantine, ...others]) {
    const places = [blob.bytes, contentOf(blob), JSON.stringify(blob.metadata)];
    if (places.some((place) => place.includes(CANARY)))
      yield `lake: sensitive value in ${blob.path}`;
  }
  for (const [n, secret] of secrets.entries()) {
    if (logs.includes(secret) || logs.includes(encodeURIComponent(secret)))
      yield `logs: secret ${n}`;
  }
}

/** Every broken promise, as `place: what`. */
export function findingsOf(plan: Submission[], evidence: Evidence) {
  const inRaw = evidence.raw.filter((blob) => !isManifest(blob)).flatMap(recordsIn);
  const marks = new Set(inRaw.map(({ mark }) => mark));
  const hasLanded = ({ outcome, records }: Submission) =>
    outcome === 'accepted' || (outcome === 'spooled' && marks.has(records[0]?.mark));
  const landed = plan.filter(hasLanded);
  const payloads = plan.filter(({ events }) => !events);
  const events = plan.flatMap(({ events = [] }) => events);
  const dueOf = ({ records, events }: Submission) =>
    events?.filter(isAccepted).flatMap(({ record }) => record ?? []) ?? records;
  const due = landed.flatMap(dueOf);
  const dueAt = (sink: string) =>
    landed.filter(({ stream }) => goesTo(sink, stream)).flatMap(dueOf);
  const parsed = (texts: string[]) => texts.map((text) => JSON.parse(text));
  const contests = [...grouped(payloads, ({ id }) => id)].flatMap(([id, rivals]) => {
    const winners = rivals.filter(hasLanded).length;
    const isValid = rivals.some(({ records }) => records.length > 0);
    return winners === Number(isValid) ? [] : [`ids: ${winners} winners of ${id}`];
  });
  return [
    ...contests,
    ...judged(events),
    ...exactlyOnce('raw', due, inRaw),
    ...wholeBlobs(landed, evidence.raw),
    ...wholeSegments(evidence.raw.filter(isSegment)),
    ...quarantined(
      payloads,
      new Set(landed),
      evidence.quarantine.filter((entry) => !holdsEvents(entry))
    ),
    ...quarantinedEvents(events, evidence.quarantine.filter(holdsEvents)),
    ...journalled(evidence),
    ...exactlyOnce('zone', due, parsed(evidence.zone.map(({ record }) => record))),
    ...soundColumns(evidence.zone),
    ...Object.entries(evidence.rows).flatMap(([sink, rows]) => [
      ...exactlyOnce(sink, dueAt(sink), parsed(rows)),
    ]),
    ...Object.entries(evidence.notices).flatMap(([sink, notices]) => [
      ...noticed(sink, notices, evidence.raw),
    ]),
    ...leaks(evidence),
  ];
}
