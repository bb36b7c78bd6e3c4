import type { Command } from 'commander';
import { isLoopback } from '../../../lake/transport.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { show } from '../terminal.ts';

interface Options extends GatewayOptions {
  readonly remote?: boolean;
}

export function register(program: Command): void {
  withGatewayOptions(program.command('demo'))
    .description('load example data into streams named demo-*, to try the console')
    .option('--remote', 'allow a gateway that is not on this machine')
    .option('--json', 'print what was loaded as JSON')
    .action(demo);
}

async function demo(options: Options): Promise<void> {
  const gateway = new Gateway(options);
  if (!options.remote && !isLoopback(new URL(gateway.url))) {
    throw new Error(
      `${gateway.url} is not on this machine, and the example data would stay in its lake. Give --remote if you mean it.`
    );
  }
  const loaded = await (await import('../demo/load.ts')).loadDemo(gateway);
  const consoleUrl = `${gateway.url}/console`;
  const { created, duplicate, quarantined } = loaded.payloads;
  const lines = [
    `Streams   ${loaded.streams.join(', ')}`,
    `Payloads  ${created} created, ${duplicate} duplicate, ${quarantined} quarantined`,
    ...loaded.batches.map(
      ({ id, rows }) => `Batch     ${id}: ${rows.accepted} accepted, ${rows.rejected} rejected`
    ),
    '',
    `Open ${consoleUrl}`,
  ];
  show(options, { ...loaded, console: consoleUrl }, ...lines);
}
