import { canonicalizeRecord } from '../../src/canonical/index.ts';
import { readUnchecked } from '../../src/consumers/tables/delta/snapshot.ts';
import { inLake } from '../../src/consumers/tables/files.ts';
import { follow } from '../../src/consumers/tables/job.ts';
import { readRows } from '../../src/consumers/tables/parquet/read.ts';
import { requestCommit } from '../../src/consumers/tables/requests.ts';
import type { Row } from '../../src/consumers/tables/row.ts';
import { decodeYaml } from '../../src/formats/yaml/index.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { ingest } from '../../src/pipeline/pipeline.ts';
import { STREAM } from '../support/batches.ts';
import { goesOn, stepOf } from '../support/journal.ts';
import { pathsIn } from '../support/lake.ts';

export const range = (count: number) => Array.from({ length: count }, (_, n) => n);

export function land(runtime, id: string, body: string, contentType = 'application/json') {
  const submission = { stream: STREAM, id, body: Buffer.from(body), contentType, sender: 'test' };
  return ingest(runtime, submission, { background: () => {} });
}

/** One step of the table's job. True when it asked for another at once. */
export async function step(runtime, stream = STREAM) {
  return goesOn(await stepOf(follow, runtime, stream));
}

/** Steps until the job has no more to do now. Returns their number. */
export async function finishSteps(runtime, stream = STREAM) {
  let steps = 1;
  while (await step(runtime, stream)) if (++steps > 2000) throw new Error('The job never ends');
  return steps;
}

/** A whole run, as a request starts it. Returns the number of steps. */
export async function compact(runtime, stream = STREAM) {
  await requestCommit(runtime, stream);
  return finishSteps(runtime, stream);
}

/** The rows of the live files, in the order of `_sequence`. */
export async function liveRows(lake: Lake, stream = STREAM) {
  const rows: Row[][] = [];
  for (const file of (await readUnchecked(lake, stream)).files.values()) {
    for await (const chunk of readRows(lake, inLake(stream, file))) rows.push(chunk);
  }
  return rows.flat().sort((a, b) => a.sequence - b.sequence);
}

export const lineOf = ({ path, ordinal, digest, json }: Row) =>
  `${path} ${ordinal} ${digest} ${Buffer.from(json)}`;

export const rowsInTable = async (lake: Lake, stream = STREAM) =>
  (await liveRows(lake, stream)).map(lineOf).sort();

/** What `rowsInTable` must give, worked out from `raw/` without the journal's reader. */
export async function rowsInRaw(lake: Lake, { without = [] as string[] } = {}) {
  const rows: string[] = [];
  for (const path of await pathsIn(lake, 'raw/')) {
    if (path.endsWith('/_manifest.json') || without.some((id) => path.includes(id))) continue;
    const { bytes, metadata } = await lake.read(path);
    const isYaml = path.endsWith('.yaml');
    const yaml = isYaml ? await decodeYaml(Buffer.from(bytes).toString()) : undefined;
    const value = yaml?.value ?? bytes;
    const isLines = path.endsWith('.ndjson') || yaml?.documentLines;
    const text = Buffer.from(isLines ? value : canonicalizeRecord(value)).toString();
    for (const [ordinal, line] of text.trimEnd().split('\n').entries()) {
      rows.push(`${path} ${ordinal} ${metadata.digest} ${line}`);
    }
  }
  return rows.sort();
}
