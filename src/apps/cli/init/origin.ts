import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';

export interface Origin {
  /** As package.json's `dependencies` takes it. */
  readonly spec: string;
  /** npm links a folder and installs none of its dependencies, so `wrangler` would be missing. */
  readonly isFolder: boolean;
}

/** A version, a git URL or a tarball's URL as it is. A path starts at `from`. */
export function originOf(spec: string, from: string): Origin {
  if (!/^(file:|[./])|^[^:]*\.(tgz|tar\.gz)$/.test(spec)) return { spec, isFolder: false };
  const path = resolve(from, spec.replace(/^file:/, ''));
  if (!existsSync(path)) throw new Error(`There is no package at ${path}. Give --package.`);
  return { spec: `file:${path}`, isFolder: statSync(path).isDirectory() };
}

/** Where the running copy came from: what its installer (npx too) asked for, or its own folder. */
export function ownOrigin(packageFolder: string): Origin {
  const modules = dirname(packageFolder);
  const manifest = join(modules, '../package.json');
  if (basename(modules) === 'node_modules' && existsSync(manifest)) {
    const { dependencies, devDependencies } = JSON.parse(readFileSync(manifest, 'utf8'));
    const spec = dependencies?.lakegate ?? devDependencies?.lakegate;
    if (spec) return originOf(spec, dirname(manifest));
  }
  return originOf(`file:${packageFolder}`, packageFolder);
}
