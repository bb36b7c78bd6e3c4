import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { hasCode } from '../../../base/errors/error.ts';
import type { Fault } from '../../../operations/config/explain.ts';
import type { ConfigFile } from '../../../operations/config/parse.ts';
import { contractFiles } from './contract-files.ts';
import { buildContracts } from './contracts.ts';
import type { Project } from './load.ts';

/** Beside the bundled command, in dist/. */
const PREBUILT_WORKER = new URL('../worker', import.meta.url);

/** Writes the deployable Worker: the prebuilt gateway, the configuration and the contracts. */
export async function assembleWorker(
  project: Project & ConfigFile,
  folder: string,
  prebuilt: string = fileURLToPath(PREBUILT_WORKER)
): Promise<void> {
  const missing = missingContracts(project);
  if (missing.length > 0) throw project.refuse(missing);
  const contracts = await buildContracts(project);
  const entry = [
    `import { createWorker } from './gateway.js';`,
    `const config = JSON.parse(${JSON.stringify(JSON.stringify(project.config))});`,
    `const worker = createWorker({ config, contracts: ${contracts.expression} });`,
    'export default worker.handler;',
    'export const { Coordinator, JobRunner, Catalog, EventShard } = worker;',
  ].join('\n');

  rmSync(folder, { recursive: true, force: true });
  cpSync(prebuilt, folder, { recursive: true });
  for (const [name, code] of Object.entries({ ...contracts.modules, 'index.js': entry })) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), code);
  }
}

/** One stream at a time, so that each fault gets its line. */
function missingContracts({ config, folder }: Project): Fault[] {
  return Object.entries(config.streams).flatMap(([pattern, settings]) => {
    try {
      contractFiles({ folder, config: { ...config, streams: { [pattern]: settings } } });
      return [];
    } catch (error) {
      if (!hasCode(error, 'invalid_config')) throw error;
      const message = `${error.message} Create it, or correct the path`;
      return [{ path: ['streams', pattern, 'contract', 'file'], message }];
    }
  });
}
