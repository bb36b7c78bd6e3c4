import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { LakegateError } from '../../../base/errors/error.ts';
import { type ConfigFile, parseConfigFile } from '../../../operations/config/parse.ts';
import type { Config } from '../../../operations/config/schema.ts';
import { CONFIG_FILES } from './runtime.ts';

export interface Project {
  readonly config: Config;
  /** Paths in the configuration start here. */
  readonly folder: string;
}

/** With no file, every stream has the defaults. */
export function loadProject(
  file = process.env.LAKEGATE_CONFIG || CONFIG_FILES.find((name) => existsSync(name))
): Project & ConfigFile {
  if (file === undefined) return { ...parseConfigFile('', ''), folder: process.cwd() };
  if (!existsSync(file)) {
    const fix = 'Check --config and LAKEGATE_CONFIG, or make one with "lakegate init".';
    throw new LakegateError('invalid_config', `${file}: There is no such file. ${fix}`);
  }
  return { ...parseConfigFile(readFileSync(file, 'utf8'), file), folder: dirname(resolve(file)) };
}
