// delta-rs, an independent reader and writer of Delta tables. `scripts/install-delta-rs` installs it.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { tableFolder } from '../../src/consumers/tables/delta/actions.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { everyItem } from '../../src/lake/pages.ts';
import type { Stream } from '../../src/lake/stream.ts';

const CACHE = process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache');
const PYTHON = join(CACHE, 'lakegate/delta-rs/bin/python');
// conda-forge builds it for x86-64 only.
const EMULATOR = ['/usr/bin/qemu-x86_64-static', '-L', '/usr/x86_64-linux-gnu'];
const COMMAND = [...(process.arch === 'x64' ? [] : EMULATOR), PYTHON];

/** For `it.skipIf(!hasDeltaRs)`. */
export const hasDeltaRs = existsSync(PYTHON) && existsSync(COMMAND[0]);

/**
 * In SQL, which is DataFusion's, a step's table is `t`. Each is also there by its own name, as in
 * `shop_orders`. Quote a column's name if it has capitals; a struct's field is `sender['login']`.
 */
export type DeltaStep = {
  /** The first of the streams by default. */
  stream?: string;
  /** The newest by default. */
  version?: number;
} & (
  | { sql: string }
  | { do: 'optimize'; compression?: 'ZSTD' | 'SNAPPY' }
  | { do: 'checkpoint' | 'cleanLog' | 'history' }
  /** Of files that left over `hours` ago, 0 by default. `full` takes those that no log names too. */
  | { do: 'vacuum'; hours?: number; full?: boolean }
  | { do: 'delete'; where: string }
  | { do: 'update'; set: Record<string, string>; where?: string }
  | { do: 'append'; select: string }
  | { do: 'restore'; to: number }
  | { do: 'setProperties'; properties: Record<string, string> }
  | { do: 'addConstraint'; name: string; check: string }
  /** One row: `version`, `schema`, `files`, and the `transactions` of these applications. */
  | { do: 'describe'; appIds?: string[] }
);

/**
 * Values are exact: an integer is a bigint, a double a number, a decimal its digits to the column's
 * scale, a time `2024-01-02T03:04:05.000006Z`, a date `2024-01-02`, a map a list of [key, value].
 */
export type DeltaRow = Record<string, unknown>;

const nameOf = (stream: string): string => stream.replace(/\W/g, '_').toLowerCase();

/**
 * Copies the streams' tables to a folder, runs the steps in order, and copies what they changed
 * back to the lake. It gives each step's rows; a string is SQL. A call takes seconds to start, so
 * put all that a test needs in one.
 */
export async function deltaRs(
  lake: Lake,
  streams: string | readonly string[],
  steps: readonly (string | DeltaStep)[]
): Promise<DeltaRow[][]> {
  const all = [streams].flat() as Stream[];
  const root = await mkdtemp(join(tmpdir(), 'delta-rs-'));
  try {
    const copied = await copyOut(lake, all, root);
    const request = {
      tables: Object.fromEntries(all.map((one) => [nameOf(one), join(root, tableFolder(one))])),
      steps: steps
        .map((step): DeltaStep => (typeof step === 'string' ? { sql: step } : step))
        .map((step) => ({ ...step, table: nameOf(step.stream ?? all[0]) })),
    };
    const [program, ...flags] = COMMAND;
    const script = join(import.meta.dirname, 'delta-rs.py');
    const running = promisify(execFile)(program, [...flags, script], { maxBuffer: 2 ** 29 });
    running.child.stdin.end(JSON.stringify(request));
    const { stdout } = await running;
    if (request.steps.some((step) => 'do' in step)) await copyBack(lake, root, copied);
    return JSON.parse(stdout, (_, value) => {
      if (value?.$bigint !== undefined) return BigInt(value.$bigint);
      return value?.$number === undefined ? value : Number(value.$number);
    });
  } finally {
    await rm(root, { recursive: true });
  }
}

type Copied = Map<string, { bytes: Uint8Array; etag: string }>;

async function copyOut(lake: Lake, streams: readonly Stream[], root: string): Promise<Copied> {
  const copied: Copied = new Map();
  const copy = async ({ path }: { path: string }): Promise<void> => {
    const blob = await lake.read(path);
    if (blob === undefined) return;
    await mkdir(dirname(join(root, path)), { recursive: true });
    await writeFile(join(root, path), blob.bytes);
    await utimes(join(root, path), blob.modified, blob.modified);
    copied.set(path, blob);
  };
  // The log first, so that the copy has every file that its log names.
  for (const folder of streams.map(tableFolder)) {
    const log = `${folder}_delta_log/`;
    const under = (prefix: string) => everyItem((cursor) => lake.list(prefix, { cursor }));
    await pMap(under(log), copy, { concurrency: 8 });
    await pMap(under(folder), (blob) => blob.path.startsWith(log) || copy(blob), {
      concurrency: 8,
    });
  }
  return copied;
}

/** In an engine's own order: data, commits, checkpoints, their pointer, and then deletions. */
async function copyBack(lake: Lake, root: string, copied: Copied): Promise<void> {
  const rank = (path: string): number =>
    ['_delta_log/', '.checkpoint.', '_last_checkpoint'].findLastIndex((part) =>
      path.includes(part)
    );
  const paths = (await readdir(root, { recursive: true })).sort();
  const options = { contentType: 'application/octet-stream' };
  for (const path of paths.sort((one, other) => rank(one) - rank(other))) {
    if (!(await stat(join(root, path))).isFile()) continue;
    const bytes = await readFile(join(root, path));
    const before = copied.get(path);
    if (before && bytes.equals(before.bytes)) continue;
    const isStored = before
      ? await lake.replace(path, bytes, options, before.etag)
      : (await lake.create(path, bytes, options)).created;
    if (!isStored) throw new Error(`${path} was written in the lake while delta-rs ran`);
  }
  for (const path of copied.keys()) if (!existsSync(join(root, path))) await lake.remove(path);
}
