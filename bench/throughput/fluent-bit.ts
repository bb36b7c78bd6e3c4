import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import getPort from 'get-port';
import type { Azurite } from '../../src/apps/cli/dev/azurite.ts';
import { type Contender, REQUESTS } from './contenders.ts';

const version = /v([\d.]+)/.exec(String(spawnSync('fluent-bit', ['--version']).stdout))?.[1];

type Storage = 'memory' | 'filesystem';

/** The `http` input and the `azure_blob` output with their defaults: one append blob, each second. */
function configOf(
  sasUrl: string,
  azurite: Azurite,
  port: number,
  storage: Storage,
  folder: string
): object {
  const { origin, pathname } = new URL(sasUrl);
  const [, account, container] = pathname.split('/');
  return {
    service: storage === 'filesystem' ? { 'storage.path': join(folder, 'chunks') } : {},
    pipeline: {
      inputs: [{ name: 'http', listen: '127.0.0.1', port, 'storage.type': storage }],
      outputs: [
        {
          name: 'azure_blob',
          match: '*',
          emulator_mode: 'on',
          endpoint: origin,
          account_name: account,
          container_name: container,
          auto_create_container: 'off',
          shared_key: azurite.accountKey,
          path: 'raw',
        },
      ],
    },
  };
}

function fluentBit(storage: Storage, promise: string): Contender {
  return {
    name: `Fluent Bit ${version}, ${storage} buffer`,
    promise,
    // With fewer, the run could end before the first flush.
    requests: 5 * REQUESTS,
    appendsLines: true,
    async start(sasUrl, azurite) {
      const folder = mkdtempSync(join(tmpdir(), 'lakegate-bench-'));
      const port = await getPort();
      const config = join(folder, 'config.yaml');
      writeFileSync(config, JSON.stringify(configOf(sasUrl, azurite, port, storage, folder)));
      const child = spawn('fluent-bit', ['-c', config], { stdio: ['ignore', 'ignore', 'pipe'] });
      const exited = once(child, 'exit');
      await new Promise<void>((resolve, reject) => {
        createInterface(child.stderr).on('line', (line) => {
          if (/\[( warn|error)\]/.test(line)) console.error(line);
          if (line.includes('[engine] Shutdown Grace Period')) resolve();
        });
        exited.then(() => reject(new Error('Fluent Bit stopped.')));
      });
      return {
        urlFor: () => `http://127.0.0.1:${port}/github`,
        async stop() {
          child.kill('SIGKILL');
          await exited;
          rmSync(folder, { recursive: true });
        },
      };
    },
  };
}

/** Empty unless `fluent-bit` is on the PATH. */
export const fluentBits: Contender[] = version
  ? [
      fluentBit('memory', 'Parsed; in its memory'),
      fluentBit('filesystem', 'Parsed; in a local file, not synced'),
    ]
  : [];
