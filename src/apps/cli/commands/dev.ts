import type { Command } from 'commander';

const SETTINGS = `
Settings, from the environment:
  PORT                the gateway's port (8787)
  LAKEGATE_DATA       where the local lake persists (.lakegate/)
  LAKEGATE_CONFIG     the configuration (lakegate.yaml)
  LAKEGATE_ADMIN_KEY  the key that may do everything (generated and kept)
  LAKE_SAS_URL        a container's URL with its SAS (the local Azurite's)`;

export function register(program: Command): void {
  program
    .command('dev')
    .description('run the gateway on this machine, with Azurite as its lake')
    .option('--json', 'print one line of JSON when ready, in place of the greeting')
    .addHelpText('after', SETTINGS)
    .action(async ({ json = false }) => (await import('../dev/run.ts')).runLocally(json));
}
