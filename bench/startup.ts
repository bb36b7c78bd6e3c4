import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generated, order } from './support/kernel-inputs.ts';
import { formatRatio, markdownTable, median } from './support/measure.ts';
import {
  type Measured,
  measuredGateway,
  measuredPeer,
  startInstantLake,
} from './support/workerd.ts';

const COMMAND_ROUNDS = 31;
const WORKER_ROUNDS = 5;
const CLI = 'dist/cli/lakegate.js';

/** Extra certificates are read at every start of Node, which would flatter the ratio. */
const { NODE_EXTRA_CA_CERTS: _certificates, NODE_OPTIONS: _options, ...env } = process.env;

function commandTable(): string {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-startup-'));
  const [empty, file] = [join(folder, 'empty.cjs'), join(folder, 'order.json')];
  writeFileSync(empty, '');
  writeFileSync(file, JSON.stringify(generated(1, order)));
  const commands = [
    { name: 'An empty Node script', args: [empty] },
    { name: '`lakegate fmt FILE`', args: [CLI, 'fmt', file] },
    { name: '`lakegate fmt --digest FILE`', args: [CLI, 'fmt', '--digest', file] },
  ].map((command) => ({ ...command, times: [] as number[] }));
  for (let round = 0; round < COMMAND_ROUNDS; round++) {
    for (const { args, times } of commands) {
      const started = performance.now();
      execFileSync(process.execPath, args, { env });
      times.push(performance.now() - started);
    }
  }
  rmSync(folder, { recursive: true });
  // The quickest run is the one that the machine's other work disturbed least.
  const best = commands.map(({ name, times }) => ({ name, ms: Math.min(...times) }));
  return markdownTable(
    ['Command', 'Best time, ms', 'Against Node'],
    best.map(({ name, ms }) => [name, ms.toFixed(1), formatRatio(ms / (best[0]?.ms as number))])
  );
}

async function startMs(starting: Promise<Measured>): Promise<number> {
  const worker = await starting;
  const ms = worker.cpuMs();
  await worker.stop();
  return ms;
}

async function workerTable(sasUrl: string): Promise<string> {
  const empty = [];
  const gateway = [];
  for (let round = 0; round < WORKER_ROUNDS; round++) {
    empty.push(await startMs(measuredPeer('bench/support/empty-worker.ts', sasUrl)));

    gateway.push(await startMs(measuredGateway(sasUrl)));
  }
  return markdownTable(
    ['Worker', 'CPU time until workerd listens, ms'],
    [
      ['An empty Worker', median(empty).toFixed(0)],
      ['The gateway', median(gateway).toFixed(0)],
      ["The gateway's own start-up", (median(gateway) - median(empty)).toFixed(0)],
    ]
  );
}

// Each workerd pipes its errors here.
process.stderr.setMaxListeners(0);
const lake = await startInstantLake();
console.log(`${commandTable()}\n\n${await workerTable(await lake.newSasUrl())}`);
await lake.stop();
