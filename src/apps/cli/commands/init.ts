import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Command } from 'commander';
import { originOf, ownOrigin } from '../init/origin.ts';
import { writeProject } from '../init/project.ts';

/** From the bundled command, in dist/cli/. */
const PACKAGE = new URL('../..', import.meta.url);

interface Options {
  readonly package?: string;
  readonly json?: boolean;
}

export function register(program: Command): void {
  program
    .command('init')
    .description('make a project of configuration, contracts and wrangler.toml; overwrites nothing')
    .argument('[dir]', 'where to make it', '.')
    .option(
      '--package <spec>',
      'what it depends on: a version, a git URL or a tarball (default: where this copy came from)'
    )
    .option('--json', 'print the files as JSON')
    .action(init);
}

function init(folder: string, options: Options): void {
  const root = resolve(fileURLToPath(PACKAGE));
  const origin = options.package ? originOf(options.package, process.cwd()) : ownOrigin(root);
  const { created, kept } = writeProject(folder, join(root, 'dist/project'), origin);
  const install = kept.includes('package.json') ? `npm install '${origin.spec}'` : 'npm install';
  const lines = [
    ...created.map((name) => `created  ${name}`),
    ...kept.map((name) => `kept     ${name}`),
    `\nNext, in ${resolve(folder)}:`,
    `  ${install.replace(/'(?=[\^~\d])/, "'lakegate@")}`,
    '  npx lakegate dev',
    '  npx lakegate demo    # in another terminal',
  ];
  const report = { folder: resolve(folder), package: origin.spec, created, kept };
  console.log(options.json ? JSON.stringify(report) : lines.join('\n'));
}
