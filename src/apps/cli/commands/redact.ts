import type { Command } from 'commander';
import type { Erasure } from '../../../consumers/retention/shapes.ts';
import { parseStream } from '../../../lake/stream.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { printable, show } from '../terminal.ts';
import { ended } from './erase.ts';

interface Options extends GatewayOptions {
  readonly dryRun?: boolean;
}

export function register(program: Command): void {
  withGatewayOptions(program.command('redact'))
    .description("apply a stream's sensitive fields to what it has stored, for good")
    .argument('<stream>', 'source/type')
    .option('--dry-run', 'count what would change, and change nothing')
    .option('--json', 'print the audit record as JSON')
    .action(redact);
}

async function redact(stream: string, options: Options): Promise<void> {
  const { dryRun = false } = options;
  const gateway = new Gateway(options);
  const path = `/redactions/${parseStream(stream)}`;
  const record = await ended(gateway, await gateway.json<Erasure>('POST', path, { dryRun }));
  const { fields = [], records = 0, rewritten, removed, zoneRows, sinkRecords } = record;
  show(
    options,
    record,
    `${dryRun ? 'Would redact' : 'Redacted'} ${fields.join(', ')} in ${stream}:`,
    `  records in raw/: ${records}`,
    `  blobs rewritten or sealed: ${rewritten?.count ?? 0}`,
    ...(removed?.count ? [`  blobs removed: ${removed.count}`] : []),
    `  rows in the table: ${zoneRows}`,
    `  records in sinks: ${sinkRecords}`
  );
  for (const warning of record.warnings ?? []) console.error(`Warning: ${printable(warning)}`);
}
