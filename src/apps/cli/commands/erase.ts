import type { Command } from 'commander';
import type { Erasure } from '../../../consumers/retention/shapes.ts';
import { parseStream } from '../../../lake/stream.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { follow } from '../waiting.ts';

interface Options extends GatewayOptions {
  readonly dryRun?: boolean;
}

export function register(program: Command): void {
  withGatewayOptions(program.command('erase'))
    .description(
      'remove a payload, an event or a batch from every zone, for good; exits 1 if none is found'
    )
    .argument('<stream>', 'source/type')
    .argument('<id>', 'the id of a payload, an event or a batch')
    .option('--dry-run', 'list what would be removed, and remove nothing')
    .option('--json', 'print the audit record as JSON')
    .action(erase);
}

async function erase(stream: string, id: string, options: Options): Promise<void> {
  const { dryRun = false } = options;
  const gateway = new Gateway(options);
  const path = `/erasures/${parseStream(stream)}`;
  const { erasure } = await gateway.json<Erasure>('POST', path, { id, dryRun });
  const record = await follow<Erasure>(
    gateway,
    `${path}/${erasure}`,
    ({ phase }) => phase === 'done',
    ({ error }) => error && printable(`${error} (erasure ${erasure})`)
  );
  const { blobs, batches, events = [], rejected = [], zoneRows, sinkRecords, spooled } = record;
  const isFound =
    blobs.length + events.length + rejected.length + zoneRows + sinkRecords + spooled > 0;
  if (!isFound) process.exitCode = EXIT_FOUND;
  if (options.json) return console.log(JSON.stringify(record));
  if (!isFound) return console.log(`${stream} holds nothing under this id.`);
  console.log(dryRun ? 'Would erase:' : 'Erased:');
  for (const batch of batches) console.log(`  batch ${batch}`);
  for (const blob of blobs) console.log(`  ${printable(blob.path)}`);
  for (const { path, ordinal } of events) console.log(`  event ${ordinal} of ${printable(path)}`);
  for (const path of rejected) console.log(`  a rejected event in ${printable(path)}`);
  console.log(`  rows in the table: ${zoneRows}`);
  console.log(`  records in sinks: ${sinkRecords}`);
  if (spooled > 0) console.log(`  webhooks in the spool: ${spooled}`);
}
