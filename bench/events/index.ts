// What the index of ids costs as it fills, in a Durable Object in workerd. The arguments are the
// millions of ids at which to measure.

import { fingerprintsOf } from '../../src/stream/events/fingerprints.ts';
import { markdownTable, measure } from '../support/measure.ts';
import { measuredPeer } from '../support/workerd.ts';
import type { Order, Totals } from './index-worker.ts';

const BATCH = 500;
const FILL_BATCH = 2500;
/** Enough for several merges. */
const MEASURED_IDS = 1_000_000;

const millions = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [0, 5, 20];
const worker = await measuredPeer('bench/events/index-worker.ts', '', {
  durableObjects: { SHARD: { className: 'Shard', useSQLite: true, unsafePreventEviction: true } },
});

async function run(task: Order['task'], batches: number, size: number) {
  const before = worker.cpuMs();
  const body = JSON.stringify({ task, batches, size });
  const answer = await fetch(worker.url, {
    method: 'POST',
    body,
    headers: { connection: 'close' },
  });
  if (!answer.ok) throw new Error(await answer.text());
  const totals = (await answer.json()) as Totals;
  return { ...totals, micros: (1000 * (worker.cpuMs() - before)) / (batches * size) };
}

const rows = [];
try {
  await run('store', 500, BATCH);
  const { micros } = await run('store', 1000, BATCH);
  console.log(
    `To make the ids and commit only their segment's row takes ${micros.toFixed(2)} µs an event.`
  );
  await run('clear', 1, 1);
  await run('add', 1000, BATCH);
  await run('repeat', 100, BATCH);
  const start = await run('clear', 1, 1);
  let totals = start;
  for (const ids of millions.map((it) => it * 1e6)) {
    while (totals.ids < ids) totals = await run('add', 40, FILL_BATCH);
    const added = await run('add', MEASURED_IDS / BATCH, BATCH);
    const asked = await run('ask', 400, BATCH);
    const repeated = await run('repeat', 100, BATCH);
    // Last, since a new index starts without filters.
    const cold = ids === (millions.at(-1) ?? 0) * 1e6 ? await run('cold', 20, 1) : undefined;
    rows.push([
      `${(totals.ids / 1e6).toFixed(0)} to ${(added.ids / 1e6).toFixed(0)}`,
      added.micros.toFixed(2),
      asked.micros.toFixed(2),
      repeated.micros.toFixed(2),
      cold ? (cold.micros / 1000).toFixed(1) : '',
      ((added.reads - totals.reads) / MEASURED_IDS).toFixed(3),
      ((added.rowsWritten - start.rowsWritten - added.segments) / added.ids).toFixed(4),
      (added.storedBytes / added.ids).toFixed(1),
      (added.memoryBytes / 2 ** 20).toFixed(1),
    ]);
    totals = repeated;
  }
} finally {
  await worker.stop();
}

console.log(`CPU µs an event, in segments of ${BATCH}. Rows are those besides one a segment.\n`);
const header = ['Million ids', 'Look up and add', 'Look up', 'Repeat', 'Cold start, ms'];
header.push('Reads an event', 'Rows written an event', 'Bytes an id', 'Memory, MiB');
console.log(markdownTable(header, rows));

const key = crypto.getRandomValues(new Uint8Array(32));
const linesOf = (size: number): Uint8Array => Buffer.from(`${'x'.repeat(size)}\n`.repeat(BATCH));
const [ids, short, long] = [linesOf(36), linesOf(300), linesOf(1024)];
const times = await measure({
  '300 B': () => fingerprintsOf(key, ids, short),
  '1 KiB': () => fingerprintsOf(key, ids, long),
});
const cells = Object.entries(times).map(([name, ms]) => [name, ((1000 * ms) / BATCH).toFixed(2)]);
console.log(`\n${markdownTable(['Event', 'Fingerprint in Node, µs'], cells)}`);
