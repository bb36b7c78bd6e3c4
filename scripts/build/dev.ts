import { writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { forWorkerd } from './bundling.ts';

const FOLDER = 'dist/dev';

/** What `lakegate dev` runs beside the gateway, and the gateway's bindings. */
export async function buildDev(): Promise<void> {
  const entryPoints = ['src/apps/cli/dev/loader/binding.ts', 'src/apps/cli/dev/loader/pool.ts'];
  await build({ ...forWorkerd(), entryPoints, outdir: FOLDER });
  const options = await workerOptionsOf('wrangler.toml');
  writeFileSync(`${FOLDER}/worker-options.json`, JSON.stringify(options));
}

/** Miniflare's options for a file of wrangler's. Loading wrangler at each start would cost 70 MB. */
export async function workerOptionsOf(file: string): Promise<object> {
  const wrangler = await import('wrangler');
  const config = wrangler.unstable_readConfig({ config: file });
  const { workerOptions } = wrangler.unstable_getMiniflareWorkerOptions(config);
  // Wrangler adds the secrets in .dev.vars and .env, which must not get into the package.
  return { ...workerOptions, bindings: config.vars };
}
