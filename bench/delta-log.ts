import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { MIB } from '../src/base/units.ts';
import { MAX_FILES } from '../src/consumers/tables/delta/commit.ts';
import { readSnapshot } from '../src/consumers/tables/delta/snapshot.ts';
import { parseStream } from '../src/lake/stream.ts';
import { memoryLake } from '../test/support/memory-lake.ts';
import { BusyTable } from '../test/tables/delta/busy-table.ts';
import { cpuMs, formatSize, markdownTable } from './support/measure.ts';

// What the log costs for each commit, over 100 commits and their checkpoint, and for a cold start.

setFlagsFromString('--expose-gc');
const collect: () => void = runInNewContext('gc');

function heapBytes(): number {
  collect();
  return process.memoryUsage().heapUsed;
}

async function rowOf(name: string, table: BusyTable): Promise<(string | number)[]> {
  const start = cpuMs();
  const { requests, bytes } = await table.run(100);
  const commitMs = (cpuMs() - start) / 100;
  const coldStart = cpuMs();
  const coldRequests = await table.coldStart();
  const coldMs = cpuMs() - coldStart;
  const { files, log } = table.snapshot;
  return [
    name,
    files.size,
    requests.toFixed(2),
    formatSize(Math.round(bytes)),
    `${commitMs.toFixed(1)} ms`,
    coldRequests,
    `${coldMs.toFixed(0)} ms`,
    formatSize(log.bytes),
  ];
}

const newTable = (): BusyTable => new BusyTable(() => {});

await newTable().run(1000);
const rows: (string | number)[][] = [];
const busy = newTable();
await busy.run(100);
rows.push(await rowOf('After 100 commits', busy));
await busy.run(9800);
rows.push(await rowOf('After 10,000 commits', busy));
let large = busy;
for (const count of [1000, MAX_FILES - 50]) {
  large = newTable();
  await large.addFullFiles(count);
  await large.run(99 - large.snapshot.version);
  rows.push(await rowOf(`With ${count.toLocaleString('en')} full files`, large));
}
const header = [
  'Table',
  'Live files',
  'Requests',
  'Bytes',
  'CPU',
  'Cold requests',
  'Cold CPU',
  'Snapshot',
];
console.log(markdownTable(header, rows));

// The first is held, so that the second frees nothing when it takes its place in the cache.
const load = () => readSnapshot(memoryLake(large.lake.blobs), parseStream('shop/orders'));
const first = await load();
const before = heapBytes();
await load();
const mebibytes = (heapBytes() - before) / MIB;
console.log(
  `\nThe snapshot of ${first.files.size} files takes ${mebibytes.toFixed(1)} MiB of heap.`
);
