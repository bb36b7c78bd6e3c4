import { gunzipSync } from 'node:zlib';
import { compare } from '../../src/consumers/reconcile/compare.ts';
import { gather } from '../../src/consumers/reconcile/gather.ts';
import { INVENTORY } from '../../src/consumers/reconcile/inventory.ts';
import { readErasure, startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { advance } from '../../src/consumers/retention/erasure/steps.ts';
import { follow, requestedStep } from '../../src/consumers/retention/run.ts';
import { changeCursor, FIRST_CURSOR } from '../../src/consumers/sinks/cursor.ts';
import { keepLetter } from '../../src/consumers/sinks/letters.ts';
import { advance as curatedStep } from '../../src/consumers/tables/upgrade/aside.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, goesOn, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { copyOf, onCopy } from '../tables/duckdb.ts';
import { step as tableStep } from '../tables/support.ts';

export const DAY = 86_400_000;
export const RAW = `raw/${STREAM}/`;
export const HOOK = { stream: STREAM, sink: 'hook' };
export const LETTER = 'a'.repeat(32);

/** Nothing runs the sink: a test moves its cursor. */
export function fresh(settings = {}, lake = memoryLake()) {
  const sinks = { hook: { type: 'webhook', url: 'HOOK_URL', secrets: ['HOOK'] } };
  const config = configSchema.parse({ sinks, streams: { [STREAM]: settings } });
  return { ...runtimeOn(lake), lake, config };
}

export const journal = (runtime) => commitLanded(runtime, STREAM);

export const deliverUpTo = (lake: Lake, segment: number) =>
  changeCursor(lake, HOOK, () => ({ ...FIRST_CURSOR, next: { segment: segment + 1, index: 0 } }));

export function deadLetter(lake: Lake, segment: number, index: number, lastSegment = segment) {
  const all = { from: { segment, index }, to: { segment: lastSegment, index: index + 1 } };
  return keepLetter(lake, HOOK, { all }, { id: LETTER, created: '', reason: 'No.', attempts: 4 });
}

export async function retain(runtime, dryRun = false) {
  const run = { deleted: [] as string[], kept: [] as string[], waitsFor: [] as string[], pages: 0 };
  let cursor: string | undefined;
  do {
    const page = await requestedStep(runtime, STREAM, { by: 'test', dryRun, cursor });
    run.deleted.push(...page.deleted.map(({ path }) => path));
    run.kept.push(...page.kept.map(({ reason }) => reason));
    if (page.waitsFor) run.waitsFor.push(page.waitsFor);
    run.pages++;
    cursor = page.cursor;
  } while (cursor);
  return run;
}

export async function runRule(runtime, rule: string) {
  while (goesOn(await stepOf(follow, runtime, STREAM, rule)));
}

/** Also takes a step of each of the table's jobs that it starts or waits for. */
export async function erasureStep(runtime, erasure: string, stream: string = STREAM) {
  const kinds = new Set<string>();
  const noting =
    (name: string) =>
    (kind: string, ...rest: unknown[]) => {
      kinds.add(kind);
      return runtime[name](kind, ...rest);
    };
  const watched = { ...runtime, startJob: noting('startJob'), resumeJob: noting('resumeJob') };
  const progress = await advance(watched, `${stream} ${erasure}`, () => {});
  if (kinds.has('curated')) await curatedStep(watched, stream, () => {});
  if (!kinds.has('table') && !kinds.has('curated')) return progress;
  if (kinds.has('table')) await tableStep(runtime, stream);
  return { done: false };
}

export async function runErasure(runtime, erasure: string) {
  while (!(await erasureStep(runtime, erasure)).done);
}

export async function erase(runtime, id: string, dryRun = false) {
  const started = await startErasure(runtime, { stream: STREAM, id, by: 'test', dryRun });
  await runErasure(runtime, started.erasure);
  return (await readErasure(runtime.lake, started)).value;
}

export async function reconcile(runtime, between = async (_section: string) => {}) {
  const read = async (section, cursor) => {
    await between(section);
    return JSON.parse(JSON.stringify(await INVENTORY[section](runtime, STREAM, cursor)));
  };
  return compare(STREAM, await gather(read));
}

/** Every blob that holds the text, in its bytes, its metadata or, by DuckDB, any Parquet cell. */
export async function holdersOf(lake: Lake, text: string) {
  const blobs = await copyOf(lake, '');
  const parquet = blobs.filter(({ path }) => path.endsWith('.parquet'));
  const inCells = await onCopy(parquet, async (ask, root) => {
    const found: string[] = [];
    for (const { path } of parquet) {
      const sql = `SELECT 1 FROM '${root}/${path}' t WHERE contains(t::VARCHAR, '${text}')`;
      if ((await ask(sql)).length > 0) found.push(path);
    }
    return found;
  });
  const holds = ({ path, bytes, metadata }) => {
    const plain = bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes;
    const all = `${Buffer.from(plain)}${JSON.stringify(metadata)}`;
    return inCells.includes(path) || all.includes(text);
  };
  return blobs.filter(holds).map(({ path }) => path);
}
