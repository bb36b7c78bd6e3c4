import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { forWorkerd } from '../../scripts/build/bundling.ts';
import { BlobChanged } from '../../src/lake/errors.ts';
import type { Lake } from '../../src/lake/lake.ts';
import type { Signer } from '../../src/lake/signer.ts';
import { OWN_CONNECTION, runWorker } from '../support/worker.ts';
import { fromWire, toWire } from './wire.ts';

export type RemoteLake = Lake & Signer;

/** The Worker's lake services alone, in workerd. Each call is a request of its own. */
export async function startLakeWorker() {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-'));
  const entryPoints = { index: 'test/lake/worker.ts' };
  await build({ ...forWorkerd(), entryPoints, outdir: folder });
  const worker = await runWorker(folder, {});
  return {
    logs: worker.logs,
    connect(secrets: Record<string, string | undefined>) {
      const id = crypto.randomUUID();
      const call = async (method: string, args: unknown[]) => {
        const body = toWire({ id, secrets, method, args });
        const answer = await fetch(worker.url, { method: 'POST', body, headers: OWN_CONNECTION });
        const { result, error } = fromWire(await answer.text());
        if (error?.changed) throw new BlobChanged();
        if (error) throw Object.assign(new Error(), error);
        if (method === 'readInto') return void (args[2] as Uint8Array).set(result);
        return result?.body ? { ...result, body: new Response(result.body).body } : result;
      };
      const get = (_: object, method: string) =>
        method === 'then' ? undefined : (...args: unknown[]) => call(method, args);
      return new Proxy({}, { get }) as RemoteLake;
    },
    async stop() {
      await worker.runtime.dispose();
      rmSync(folder, { recursive: true });
    },
  };
}
