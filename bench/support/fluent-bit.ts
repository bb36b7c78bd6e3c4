import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import getPort from 'get-port';
import type { Azurite } from '../../src/apps/cli/dev/azurite.ts';
import { type Measured, measuredServer } from './server.ts';

const PROGRAM = process.env.FLUENT_BIT ?? 'fluent-bit';

/** Undefined without the program. */
export const FLUENT_BIT = /Fluent Bit v[\d.]+/
  .exec(String(spawnSync(PROGRAM, ['--version']).stdout))?.[0]
  .replace(' v', ' ');

export const NO_FLUENT_BIT =
  'Fluent Bit is left out: put `fluent-bit` on the PATH, or its path in FLUENT_BIT.';

/** What to add to each section of its configuration. */
export type Settings = Partial<Record<'service' | 'input' | 'output', object>>;

/** The `http` input and the `azure_blob` output. By default it appends to one blob each second. */
export async function startFluentBit(
  sasUrl: string,
  azurite: Azurite,
  { service, input, output }: Settings
): Promise<Measured> {
  const { origin, pathname } = new URL(sasUrl);
  const [, account, container] = pathname.split('/');
  const port = await getPort();
  const blobs = {
    name: 'azure_blob',
    match: '*',
    emulator_mode: 'on',
    endpoint: origin,
    account_name: account,
    container_name: container,
    auto_create_container: 'off',
    shared_key: azurite.accountKey,
    path: 'raw',
  };
  const pipeline = {
    inputs: [{ name: 'http', listen: '127.0.0.1', port, ...input }],
    outputs: [{ ...blobs, ...output }],
  };
  const cwd = mkdtempSync(join(tmpdir(), 'lakegate-bench-'));
  writeFileSync(join(cwd, 'config.yaml'), JSON.stringify({ service: service ?? {}, pipeline }));
  const child = spawn(PROGRAM, ['-c', 'config.yaml'], { cwd, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  await new Promise<void>((resolve, reject) => {
    createInterface(child.stderr).on('line', (line) => {
      if (/\[( warn|error)\]/.test(line)) console.error(line);
      if (line.includes('[engine] Shutdown Grace Period')) resolve();
    });
    exited.then(() => reject(new Error('Fluent Bit stopped.')));
  });
  return measuredServer(`http://127.0.0.1:${port}`, child.pid as number, async () => {
    child.kill('SIGKILL');
    await exited;
    rmSync(cwd, { recursive: true });
  });
}
