import { execFileSync } from 'node:child_process';
import { copyFileSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';
import { lock } from 'proper-lockfile';
import { bundledFiles, forNode, forWorkerd } from './bundling.ts';
import { buildCli } from './cli.ts';
import { buildDev } from './dev.ts';
import { buildKernel, KERNEL } from './kernel.ts';
import { noticesFor } from './notices.ts';
import { isStale } from './stale.ts';

/** Written last, so it also marks a finished build. */
const NOTICES = 'dist/THIRD-PARTY-NOTICES.txt';
const WAIT_FOR_LOCK = { retries: 240, factor: 1, minTimeout: 500 };

async function bundle(folder: string, options: BuildOptions): Promise<void> {
  // Chunks load on first use, which keeps start-up short.
  await build({ ...options, outdir: `dist/${folder}`, splitting: true });
  copyFileSync(KERNEL, `dist/${folder}/kernel.wasm`);
}

/** Does nothing when dist/ is up to date, so several `npm start` can run from one checkout. */
export async function buildPackage(): Promise<void> {
  const unlock = await lock('dist', { realpath: false, stale: 60_000, retries: WAIT_FOR_LOCK });
  try {
    buildKernel();
    if (
      isStale(
        NOTICES,
        ['src', 'scripts/build', 'examples/project'],
        ['wrangler.toml', 'package.json']
      )
    )
      await buildDist();
  } finally {
    await unlock();
  }
}

async function buildDist(): Promise<void> {
  rmSync('dist', { recursive: true, force: true });
  await Promise.all([
    bundle('node', { ...forNode(), entryPoints: ['src/index.ts'] }),
    bundle('workerd', { ...forWorkerd(), entryPoints: ['src/index.ts'] }),
    buildCli(),
    buildDev(),
    bundle('worker', { ...forWorkerd(), entryPoints: { gateway: 'src/apps/worker/index.ts' } }),
  ]);
  buildTypes();
  await buildProjectFiles();
  writeFileSync(NOTICES, noticesFor(bundledFiles));
}

/** What `lakegate init` copies, and the schema that its configuration points an editor at. */
async function buildProjectFiles(): Promise<void> {
  cpSync('examples/project', 'dist/project', { recursive: true });
  copyFileSync('wrangler.toml', 'dist/project/wrangler.toml');
  // Some settings load the kernel, which a fresh checkout has only just built.
  const { configJsonSchema } = await import('../../src/operations/config/json-schema.ts');
  writeFileSync('dist/lakegate.schema.json', `${JSON.stringify(configJsonSchema(), null, 2)}\n`);
}

function buildTypes(): void {
  const compiler = 'node_modules/typescript/bin/tsc';
  execFileSync(process.execPath, [compiler, '-p', 'scripts/build/tsconfig.types.json'], {
    stdio: 'inherit',
  });
}
