import { readRows } from '../../src/consumers/tables/parquet/read.ts';
import { eraseFromTable } from '../../src/consumers/tables/requests.ts';
import { STREAM } from '../support/batches.ts';
import { step } from './support.ts';

/** Removes a JSON payload and then its rows. Gives their number. */
export async function erase(runtime, id: string) {
  await runtime.lake.remove(`raw/${STREAM}/${id}.json`);
  const scope = { ids: [id], batches: [], upTo: '9999-01-01T00:00:00.000Z' };
  for (let steps = 0; steps < 200; steps++) {
    const result = await eraseFromTable(runtime, STREAM, `erasure-of-${id}`, scope);
    if (result) return result.rows;
    await step(runtime);
  }
  throw new Error('The erasure never ends');
}

/** Among all that the table has left in the lake, live or not. */
export async function blobsHolding(lake, text: string) {
  const found: string[] = [];
  for (const { path, size, bytes } of lake.blobs.values()) {
    if (!/^(system\/)?tables\//.test(path)) continue;
    const parts = [bytes];
    if (/lakegate-.*parquet$/.test(path)) {
      for await (const rows of readRows(lake, { path, size })) {
        parts.push(...rows.map(({ json }) => json));
      }
    }
    if (parts.some((part) => Buffer.from(part).includes(text))) found.push(path);
  }
  return found;
}
