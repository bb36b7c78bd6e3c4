import pMap from 'p-map';
import { DAY_MS } from '../../base/units.ts';
import { sha256 } from '../../lake/digest.ts';
import { createJson, readJson, writeJson } from '../../lake/json-blob.ts';
import type { BlobInfo } from '../../lake/lake.ts';
import { resumeListing } from '../../lake/pages.ts';
import type { Stream } from '../../lake/stream.ts';
import type { QuarantineRule } from '../../operations/config/settings/retention.ts';
import { entryOf } from '../../pipeline/quarantine/entry.ts';
import { EXPIRY_PAUSE_MS, expiryOf, lifeMs } from '../../pipeline/quarantine/expiry.ts';
import type { Advance, Runtime } from '../../pipeline/runtime.ts';
import { auditFolder } from './audit.ts';
import { AT_ONCE, audited } from './blobs.ts';
import type { AuditedBlob, Deletion, RunPage } from './shapes.ts';

const ENTRIES_A_STEP = 500;

interface Task {
  readonly stream: Stream;
  readonly rule: QuarantineRule;
  readonly by: string;
  readonly dryRun: boolean;
}

/** A pass through a quarantine of several pages. */
interface Pass {
  readonly format: 1;
  readonly cursor?: string | undefined;
  readonly pages: number;
  /** When the first entry that it left falls due, in milliseconds. */
  readonly due?: number | undefined;
}

/** Goes through a stream's quarantine, and sleeps until the next entry falls due. */
export const advance: Advance = async (runtime, id) => {
  const { lake } = runtime;
  const stream = id.split(' ')[0] as Stream;
  const expiry = expiryOf(runtime.config, stream);
  if (expiry?.job !== id) return { done: true };
  const path = `system/retention/${stream}/quarantine/${id.split(' ')[1]}.json`;
  const stored = await readJson<Pass>(lake, path);
  const task = { stream, rule: expiry.rule, by: 'schedule', dryRun: false };
  const step = await expireEntries(runtime, task, stored?.value.cursor);
  const due = Math.min(step.due, stored?.value.due ?? Infinity);
  const pages = (stored?.value.pages ?? 0) + 1;
  const { cursor } = step.page;
  if (cursor !== undefined) {
    const pass: Pass = { format: 1, cursor, pages, due: due === Infinity ? undefined : due };
    await writeJson(lake, path, pass, stored?.etag);
    return { done: false };
  }
  if (stored) await lake.remove(path);
  if (due === Infinity) return { done: true };
  // A pass lists every entry, so a long one is made less often.
  const pauseMs = Math.min(pages * EXPIRY_PAUSE_MS, DAY_MS);
  return { done: false, waitMs: Math.max(due - +runtime.now(), pauseMs) };
};

/** Deletes what is due in one page of entries. `due` is when the first of the others will be. */
export async function expireEntries(
  runtime: Runtime,
  task: Task,
  from: string | undefined
): Promise<{ page: RunPage; due: number }> {
  const { stream, rule, dryRun } = task;
  const options = { cursor: from, limit: ENTRIES_A_STEP };
  const { items, cursor } = await resumeListing(runtime.lake, `quarantine/${stream}/`, options);
  const now = +runtime.now();
  const page: RunPage = { rule: 'quarantine', deleted: [], kept: [], cursor };
  const expired: BlobInfo[] = [];
  let due = Infinity;
  for (const blob of items) {
    const entry = entryOf(blob);
    if (entry === undefined) continue;
    const isReplayed = entry.replayedTo !== undefined;
    // Not from `received`: what a replay rejects again is a new entry with the first one's time.
    const life = lifeMs(rule, isReplayed);
    if (life === Infinity) {
      page.kept.push({ subject: blob.path, reason: 'It has not been replayed.' });
    } else if (life > 0 && +blob.modified + life > now) {
      due = Math.min(due, +blob.modified + life);
    } else {
      expired.push(blob);
      page.deleted.push({ ...audited(blob), neverLanded: isReplayed ? undefined : entry.code });
    }
  }
  if (expired.length > 0 && !dryRun) await remove(runtime, task, page.deleted, expired);
  return { page, due };
}

/** An entry that was never replayed is the only copy, so sinks are told before it goes. */
async function remove(
  { lake, journal, now }: Runtime,
  { stream, rule: settings, by }: Task,
  blobs: AuditedBlob[],
  expired: readonly BlobInfo[]
): Promise<void> {
  const time = now().toISOString();
  // Named by its entries, to be written once, and by their time, to be listed in order.
  const newest = Math.max(...expired.map(({ modified }) => +modified));
  const name = `quarantine-${newest}-${sha256(JSON.stringify(blobs)).slice(0, 16)}`;
  const audit = `${auditFolder(stream, 'retention')}${name}.json`;
  const record: Deletion = { format: 1, time, by, rule: 'quarantine', settings, blobs };
  await createJson(lake, audit, record);
  const codes: Record<string, number> = {};
  for (const { neverLanded: code } of blobs) if (code) codes[code] = (codes[code] ?? 0) + 1;
  const entries = blobs.filter(({ neverLanded }) => neverLanded).length;
  if (entries > 0) {
    const data = { entries, codes, audit };
    await journal.append(stream, [{ kind: 'quarantine.expired', subject: name, time, data }]);
  }
  // By version, since a replay or an erasure may just have rewritten one.
  await pMap(expired, (blob) => lake.removeVersion(blob), AT_ONCE);
  const counts = { deleted: blobs.length, neverLanded: entries };
  console.log(JSON.stringify({ retention: stream, rule: 'quarantine', ...counts }));
}
