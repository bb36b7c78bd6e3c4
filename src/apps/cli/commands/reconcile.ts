import type { Command } from 'commander';
import { compare } from '../../../consumers/reconcile/compare.ts';
import { gather } from '../../../consumers/reconcile/gather.ts';
import { parseStream } from '../../../lake/stream.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, queryOf, withGatewayOptions } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { callWithRetries } from '../waiting.ts';

export function register(program: Command): void {
  withGatewayOptions(program.command('reconcile'))
    .description('check raw/ against its digests, the table and deliveries; exits 1 on a fault')
    .argument('<stream>', 'source/type')
    .option('--json', 'print the report as JSON')
    .action(reconcile);
}

async function reconcile(name: string, options: GatewayOptions): Promise<void> {
  const stream = parseStream(name);
  const gateway = new Gateway(options);
  // One busy moment must not end a check that has run for an hour.
  const inventory = await gather((of, cursor) =>
    callWithRetries(gateway, 'GET', `/inventories/${stream}?${queryOf({ of, cursor })}`)
  );
  const report = compare(stream, inventory);
  const { checked, notYetDue, deleted, adopted, uncompared, findings } = report;
  if (findings.length > 0) process.exitCode = EXIT_FOUND;
  if (options.json) return console.log(JSON.stringify(report));
  for (const { kind, where, subject, detail } of findings) {
    console.log(`${kind} in ${where}: ${printable(subject)}\n  ${printable(detail)}`);
  }
  if (checked.blobs + checked.events + findings.length === 0) {
    return console.log(`Nothing has landed in ${stream}.`);
  }
  const counts = (numbers: object): string =>
    Object.entries(numbers)
      .map(([what, count]) => `${what} ${count}`)
      .join(', ');
  console.log(`Checked: ${counts(checked)}`);
  console.log(`Not yet due: ${counts(notYetDue)}`);
  console.log(`Deleted: ${counts(deleted)}`);
  if (uncompared > 0) console.log(`Rows with a column too large to compare: ${uncompared}`);
  if (adopted > 0) console.log(`Added to the journal: ${adopted}`);
  console.log(findings.length > 0 ? `Faults: ${findings.length}` : 'No faults.');
}
