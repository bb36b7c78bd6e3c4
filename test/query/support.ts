import { canonicalizeRecord } from '../../src/canonical/index.ts';
import { follow } from '../../src/consumers/query/job.ts';
import { addRequest } from '../../src/consumers/query/requests.ts';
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

/** One step. True when it asked for another. */
export async function step(runtime) {
  return goesOn(await stepOf(follow, runtime, STREAM));
}

/** A whole run, as a request starts it. Returns the number of steps. */
export async function compact(runtime) {
  await addRequest(runtime.lake, STREAM);
  let steps = 1;
  while (await step(runtime)) steps++;
  return steps;
}

/** What `rowsInZone` must give, worked out from `raw/` without the journal's reader. */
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
