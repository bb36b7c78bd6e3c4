import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dependencies } from '../../../../package.json';
import { CONFIG_FILES, WRANGLER_FILES } from '../project/runtime.ts';
import type { Origin } from './origin.ts';

const IGNORED = ['node_modules/', '.lakegate/', '.wrangler/', '.dev.vars', '.env'];

export interface Written {
  readonly created: string[];
  readonly kept: string[];
}

/** Writes the files that the folder lacks, from the template that the package holds. */
export function writeProject(folder: string, template: string, origin: Origin): Written {
  const files: Record<string, string | Buffer> = {
    'package.json': `${JSON.stringify(manifestOf(origin), null, 2)}\n`,
    // npm leaves a file of this name out of a package, so it cannot be in the template.
    '.gitignore': `${IGNORED.join('\n')}\n`,
  };
  for (const name of readdirSync(template, { recursive: true, encoding: 'utf8' }).sort()) {
    if (statSync(join(template, name)).isFile()) files[name] = readFileSync(join(template, name));
  }
  const written: Written = { created: [], kept: [] };
  for (const [name, content] of Object.entries(files)) {
    // A new lakegate.yaml would hide a lakegate.json, which is as bad as overwriting it.
    const spellings = [CONFIG_FILES, WRANGLER_FILES].find((each) => each.includes(name)) ?? [name];
    const existing = spellings.find((each) => existsSync(join(folder, each)));
    if (existing) {
      written.kept.push(existing);
      continue;
    }
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { flag: 'wx' });
    written.created.push(name);
  }
  return written;
}

function manifestOf({ spec, isFolder }: Origin): object {
  return {
    private: true,
    type: 'module',
    scripts: { start: 'lakegate dev', build: 'lakegate build', deploy: 'wrangler deploy' },
    dependencies: { lakegate: spec, ...(isFolder && { wrangler: dependencies.wrangler }) },
  };
}
