import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { bundleAsText } from '../../scripts/build/bundling.ts';
import { buildPackage } from '../../scripts/build/package.ts';
import { containerSasUrl, startAzurite } from '../../src/apps/cli/dev/azurite.ts';
import { SERVICE_VERSION } from '../../src/lake/sas.ts';
import { startProxy } from '../../test/support/proxy.ts';
import { runWorker, startWorker, type WorkerOptions } from '../../test/support/worker.ts';
import { ADMIN_KEY, type Measured, measuredServer } from './server.ts';

export { ADMIN_KEY, type Measured };

/** With the headers that Azure documents for Put Blob. */
const CREATED = {
  status: 201,
  code: '',
  headers: {
    'content-md5': 'sQqNsWTgdUEFt6mb5y4/5Q==',
    etag: '"0x8DD2C4F5A1B3E70"',
    'last-modified': new Date().toUTCString(),
    server: 'Windows-Azure-Blob/1.0 Microsoft-HTTPAPI/2.0',
    'x-ms-content-crc64': 'AAAAAAAAAAA=',
    'x-ms-request-id': crypto.randomUUID(),
    'x-ms-request-server-encrypted': 'true',
    'x-ms-version': SERVICE_VERSION,
  },
};

/**
 * Azurite, behind a proxy that answers for `raw/` at once, so the lake's speed plays no part.
 * Only the source `kept` is stored.
 */
export async function startInstantLake(): Promise<{
  newSasUrl(options?: { instant: boolean }): Promise<string>;
  stop(): Promise<void>;
}> {
  await buildPackage();
  const azurite = startAzurite();
  const proxies: { stop(): void }[] = [];
  return {
    async newSasUrl({ instant } = { instant: true }) {
      const sasUrl = await containerSasUrl(await azurite.ready, crypto.randomUUID());
      if (!instant) return sasUrl;
      const proxy = await startProxy(sasUrl);
      proxies.push(proxy);
      proxy.fault = ({ method, path }) => {
        proxy.requests.length = 0;
        if (!path.startsWith('raw/') || path.startsWith('raw/kept/')) return undefined;
        return method === 'PUT' ? CREATED : { status: 404, code: 'BlobNotFound' };
      };
      return proxy.sasUrl;
    },
    async stop() {
      for (const proxy of proxies) proxy.stop();
      await azurite.child.stop();
    },
  };
}

export function measuredGateway(sasUrl: string, options: WorkerOptions = {}): Promise<Measured> {
  const env = { LAKE_SAS_URL: sasUrl, LAKEGATE_ADMIN_KEY: ADMIN_KEY, ...options.env };
  return measured((direct) =>
    startWorker({ ...options, env, miniflare: { ...options.miniflare, ...direct } })
  );
}

export async function measuredPeer(
  entry: string,
  sasUrl: string,
  options: WorkerOptions['miniflare'] = {},
  meter?: WorkerOptions['meter']
): Promise<Measured> {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-peer-'));
  writeFileSync(join(folder, 'index.js'), await bundleAsText(entry));
  return measured(async (direct) => {
    const miniflare = { ...options, ...direct };
    const { runtime } = await runWorker(folder, {
      env: { LAKE_SAS_URL: sasUrl },
      meter,
      miniflare,
    });
    return {
      runtime,
      stop: () => runtime.dispose().then(() => rmSync(folder, { recursive: true })),
    };
  });
}

type Started = Pick<Awaited<ReturnType<typeof startWorker>>, 'runtime' | 'stop'>;

async function measured(start: (direct: object) => Promise<Started>): Promise<Measured> {
  const before = workerdPids();
  const { runtime, stop } = await start({
    // These leave out Miniflare's own Workers, on the way in and on the way out.
    unsafeDirectSockets: [{ host: '127.0.0.1' }],
    stripCfConnectingIp: false,
    // Log lines are written as they are, not wrapped in the JSON that only local tools read.
    structuredWorkerdLogs: false,
    handleStructuredLogs: undefined,
    handleRuntimeStdio: (stdout: Readable, stderr: Readable) =>
      void [stdout.resume(), stderr.on('data', (chunk) => process.stderr.write(chunk))],
  });
  const url = (await runtime.unsafeGetDirectURL()).origin;
  const pid = workerdPids().find((each) => !before.includes(each));
  return measuredServer(url, Number(pid), stop);
}

function workerdPids(): string[] {
  return readFileSync(`/proc/${process.pid}/task/${process.pid}/children`, 'utf8')
    .split(' ')
    .filter((pid) => pid && readFileSync(`/proc/${pid}/comm`, 'utf8').startsWith('workerd'));
}
