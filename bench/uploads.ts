import { randomBytes } from 'node:crypto';
import { setTimeout as pause } from 'node:timers/promises';
import { BlockBlobClient } from '@azure/storage-blob';
import { buildPackage } from '../scripts/build/package.ts';
import { containerSasUrl, startAzurite } from '../src/apps/cli/dev/azurite.ts';
import { AzureLake } from '../src/lake/azure-lake.ts';
import { fixedCredential } from '../src/lake/credential.ts';
import { parseSasUrl } from '../src/lake/credentials/urls.ts';
import type { Lake } from '../src/lake/lake.ts';
import { readBatch } from '../src/sources/batches/log.ts';
import type { UploadUrl } from '../src/sources/uploads/urls.ts';
import { formatSize, formatSpeed, markdownTable } from './support/measure.ts';
import { ADMIN_KEY, type Measured, measuredGateway } from './support/workerd.ts';

const SIZES = [40e6, 400e6];
const PATH = 'bench/files/noise.bin';
const headers = { authorization: `Bearer ${ADMIN_KEY}` };

type Way = (gateway: Measured, lake: Lake, body: Buffer) => Promise<void>;

const ways: Record<string, Way> = {
  async 'PUT /files'({ url }, _, body) {
    const answer = await fetch(`${url}/files/${PATH}`, { method: 'PUT', headers, body });
    if (answer.status !== 202) throw new Error(await answer.text());
  },
  async 'Copy of an upload'({ url }, lake, body) {
    const post = (path: string): Promise<Response> =>
      fetch(`${url}/uploads/bench/files${path}`, { method: 'POST', headers, body: '{"name":"a"}' });
    const upload = (await (await post('')).json()) as UploadUrl;
    const options = { maxSingleShotSize: 1, blockSize: 8 * 1024 * 1024 };
    await new BlockBlobClient(upload.url).uploadData(body, options);
    await post(`/${upload.batch}/complete`);
    while ((await readBatch(lake, upload.batch))?.awaitsFile) await pause(100);
  },
};

await buildPackage();
const { child, ready } = startAzurite();
const azurite = await ready;
const rows = [];
for (const [name, send] of Object.entries(ways)) {
  for (const size of SIZES) {
    // Noise fails as a batch at once, which leaves the cost of storing it.
    const body = Buffer.alloc(size, randomBytes(1_000_003));
    const sasUrl = await containerSasUrl(azurite, crypto.randomUUID());
    const lake = new AzureLake(fixedCredential(parseSasUrl(sasUrl, 'SAS')));
    const gateway = await measuredGateway(sasUrl, {
      env: { LAKE_ACCOUNT_KEY: azurite.accountKey },
    });
    await send(gateway, lake, body.subarray(0, 1000));
    await pause(1000);
    const [cpu, idle] = [gateway.cpuMs(), gateway.memoryMb('VmRSS')];
    await send(gateway, lake, body);
    const growth = gateway.memoryMb('VmHWM') - idle;
    rows.push([
      name,
      formatSize(size),
      formatSpeed(size, gateway.cpuMs() - cpu),
      growth.toFixed(0),
    ]);
    await gateway.stop();
  }
}
await child.stop();

console.log(
  markdownTable(['Way', 'File', "MB/s of workerd's CPU", 'Peak memory over idle, MiB'], rows)
);
