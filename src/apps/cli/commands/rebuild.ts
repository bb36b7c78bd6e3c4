import type { Command } from 'commander';
import { parseStream } from '../../../lake/stream.ts';
import { type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { requestAndWait } from './compact.ts';

export function register(program: Command): void {
  withGatewayOptions(program.command('rebuild'))
    .description("write a stream's table anew and wait; exits 3 if that needs approval")
    .argument('<stream>', 'source/type')
    .option('--approve', 'ask for no rebuild, but let the rewrite that awaits approval go ahead')
    .option('--json', 'print the final state as JSON')
    .action((name: string, options: GatewayOptions & { approve?: boolean }) => {
      const stream = parseStream(name);
      const path = `/tables/${stream}/${options.approve ? 'approvals' : 'rebuilds'}`;
      return requestAndWait(stream, path, options);
    });
}
