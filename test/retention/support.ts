import { gunzipSync } from 'node:zlib';
import { compare } from '../../src/consumers/reconcile/compare.ts';
import { gather } from '../../src/consumers/reconcile/gather.ts';
import { INVENTORY } from '../../src/consumers/reconcile/inventory.ts';
import { readErasure, startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { advance } from '../../src/consumers/retention/erasure/steps.ts';
import { follow, requestedStep } from '../../src/consumers/retention/run.ts';
import { changeCursor, FIRST_CURSOR } from '../../src/consumers/sinks/cursor.ts';
import { keepLetter } from '../../src/consumers/sinks/letters.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { query } from '../query/duckdb.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { commitLanded, goesOn, stepOf } from '../support/journal.ts';
import { pathsIn } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';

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

export const erasureStep = (runtime, erasure: string, stream: string = STREAM) =>
  advance(runtime, `${stream} ${erasure}`, () => {});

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
  const paths = await pathsIn(lake);
  const holders: string[] = [];
  for (const path of paths.filter((path) => !path.endsWith('.parquet'))) {
    const { bytes, metadata } = await lake.read(path);
    const plain = bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes;
    if (`${Buffer.from(plain)}${JSON.stringify(metadata)}`.includes(text)) holders.push(path);
  }
  if (!paths.some((path) => path.endsWith('.parquet'))) return holders;
  const sql = `SELECT DISTINCT filename FROM t WHERE contains(t::VARCHAR, '${text}')`;
  const files = await query(lake, sql);
  return [...holders, ...files.map(({ filename }) => `${filename}`.replace(/.*(?=curated\/)/, ''))];
}
