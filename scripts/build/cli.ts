import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { build } from 'rolldown';
import { bundledFiles } from './bundling.ts';
import { KERNEL } from './kernel.ts';

const FOLDER = 'dist/cli';

/**
 * Node starts fastest on one CommonJS file. Rolldown keeps in one file all that the entry imports,
 * where esbuild cuts it into a dozen, and splits only ES modules.
 */
export async function buildCli(): Promise<void> {
  const { output } = await build({
    input: {
      lakegate: 'src/apps/cli/main.ts',
      'durable-azurite': 'src/apps/cli/dev/durable-azurite.ts',
      'workerd-main': 'src/apps/cli/dev/workerd-main.ts',
    },
    external: ['miniflare', '@duckdb/node-api'],
    platform: 'node',
    // As ES modules it shrinks to what is used, and loads in half the time.
    resolve: { alias: { yaml: resolve('node_modules/yaml/browser/index.js') } },
    transform: { target: 'node20.19' },
    // By itself it only warns, and leaves a `require` that fails once the package is installed.
    onLog: (level, log, report) => report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
    // A module that the Worker loads late may be one that a command needs at once.
    checks: { ineffectiveDynamicImport: false },
    output: {
      dir: FOLDER,
      format: 'cjs',
      strict: true,
      dynamicImportInCjs: false,
      comments: false,
    },
  });
  for (const chunk of output.filter((each) => each.type === 'chunk')) {
    for (const file of chunk.moduleIds) bundledFiles.add(relative('.', file));
  }
  writeFileSync(`${FOLDER}/package.json`, '{ "type": "commonjs" }\n');
  copyFileSync(KERNEL, `${FOLDER}/kernel.wasm`);
  chmodSync(`${FOLDER}/lakegate.js`, 0o755);
}
