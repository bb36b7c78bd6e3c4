import type { Command } from 'commander';
import type { Compaction } from '../../../consumers/query/status.ts';
import { parseStream } from '../../../lake/stream.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { follow } from '../waiting.ts';

export function register(program: Command): void {
  withGatewayOptions(program.command('compact'))
    .description("update a stream's Parquet files and wait; exits 1 if a blob is unreadable")
    .argument('<stream>', 'source/type')
    .option('--json', 'print the final state as JSON')
    .action(compact);
}

async function compact(stream: string, options: GatewayOptions): Promise<void> {
  const gateway = new Gateway(options);
  const path = `/compactions/${parseStream(stream)}`;
  const before = await gateway.json<Compaction>('GET', path);
  const { request } = await gateway.json<{ request: number }>('POST', path);
  const status = await follow<Compaction>(
    gateway,
    path,
    ({ served }) => served >= request,
    ({ error }) => error && printable(`${error.reason ?? 'A step failed.'} (${error.code})`)
  );
  const unreadable = status.unreadable.count - before.unreadable.count;
  if (unreadable > 0) process.exitCode = EXIT_FOUND;
  if (options.json) return console.log(JSON.stringify(status));
  if (status.journal === 0) return console.log(`Nothing has landed in ${stream}.`);
  console.log(`Rows added to curated/${stream}/: ${status.rows - before.rows}`);
  const reports = `system/query/${stream}/unreadable/`;
  const { count } = before.unreadable;
  if (count > 0) console.error(`Blobs that earlier runs left out, listed in ${reports}: ${count}`);
  if (unreadable === 0) return;
  console.error(`Blobs left out, all listed in ${reports}: ${unreadable}`);
  for (const blob of status.unreadable.latest.slice(-unreadable)) {
    console.error(`${printable(blob.path)}\n  ${printable(blob.reason)}`);
  }
}
