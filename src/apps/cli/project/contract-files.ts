import { existsSync, readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { LakegateError } from '../../../base/errors/error.ts';
import { PLACEHOLDER } from '../../../contracts/names.ts';
import type { Project } from './load.ts';
import { isFile } from './schema-files.ts';

/** Every schema file that a stream can use, spelled as the catalog will ask for it. */
export function contractFiles({ config, folder }: Project): string[] {
  const files = Object.entries(config.streams).flatMap(([streams, { contract }]) => {
    if (contract?.file === undefined) return [];
    const found = expand(narrowed(contract.file, streams), folder);
    if (found.length > 0) return found;
    throw new LakegateError(
      'invalid_config',
      `The contract of ${streams} is ${contract.file}, but there is no such file from ${folder}.`
    );
  });
  return [...new Set(files)].sort();
}

/** Fills in the names that a pattern of streams, such as `shop/*`, settles. */
function narrowed(template: string, streams: string): string {
  const [source = '*', type = '*'] = streams.split('/');
  return template.replace(PLACEHOLDER, (placeholder, which) => {
    const name = which === 'source' ? source : type;
    return name.includes('*') ? placeholder : name;
  });
}

/** The files that fit a path with placeholders. It lists only the folders that it has to. */
function expand(template: string, folder: string): string[] {
  const parts = /^((?:[^{]*\/)?)([^/]*\{[^/]*)(.*)$/.exec(template);
  if (!parts) return isFile(resolve(folder, template)) ? [template] : [];
  const [, before = '', segment = '', after = ''] = parts;
  const literal = segment.replace(/[.*+?^$()|[\]\\]/g, '\\$&');
  const fits = new RegExp(
    `^${literal.replaceAll('{source}', '[\\w-]+').replaceAll('{type}', '\\w[\\w.-]*')}$`
  );
  const parent = resolve(folder, before);
  return (existsSync(parent) && !isFile(parent) ? readdirSync(parent) : [])
    .filter((name) => fits.test(name))
    .flatMap((name) => expand(before + name + after, folder));
}
