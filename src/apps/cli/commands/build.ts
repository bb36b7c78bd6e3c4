import { resolve } from 'node:path';
import type { Command } from 'commander';
import { LakegateError } from '../../../base/errors/error.ts';

const OUTPUT = '.lakegate/deploy';

export function register(program: Command): void {
  program
    .command('build')
    .description(`check the configuration and contracts, and write the Worker to ${OUTPUT}`)
    .option('--config <file>', 'the configuration (default: $LAKEGATE_CONFIG, or lakegate.yaml)')
    .option('--json', 'print the folder and the secrets to set as JSON')
    .action(async ({ config, json }: { config?: string; json?: boolean }) => {
      const { loadProject } = await import('../project/load.ts');
      const { assembleWorker } = await import('../project/assemble.ts');
      const { secretsOf } = await import('../../status/secrets.ts');
      const { wranglerUpgrade } = await import('../project/wrangler.ts');
      const project = loadProject(config);
      const upgrade = wranglerUpgrade('.');
      if (upgrade) throw new LakegateError('invalid_config', upgrade);
      await assembleWorker(project, OUTPUT);
      const report = { output: resolve(OUTPUT), secrets: secretsOf(project.config) };
      console.log(json ? JSON.stringify(report) : `Wrote the Worker to ${OUTPUT}`);
    });
}
