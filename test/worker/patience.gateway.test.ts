import { afterEach, beforeEach, expect, it } from 'vitest';
import { withPatience } from '../../src/apps/worker/patience.ts';
import { BlobChanged } from '../../src/lake/errors.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { freshLake, lakeAt } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const path = 'system/blob';
const write = [path, Buffer.from('1'), { contentType: 'text/plain' }] as const;

let direct: Lake;
let patient: Lake;
let proxy: Awaited<ReturnType<typeof startProxy>>;
let etag: string;

beforeEach(async () => {
  const { lake, sasUrl } = await freshLake();
  direct = lake;
  proxy = await startProxy(sasUrl);
  patient = withPatience({ lake: lakeAt(proxy.sasUrl) }).lake;
  await direct.create(...write);
  ({ etag } = await direct.head(path));
});
afterEach(() => proxy.stop());

it.each([
  ['replaced', () => direct.replace(...write, etag)],
  ['removed', () => direct.remove(path)],
])('asks once for a version that has been %s', async (_, change) => {
  await change();
  await expect(patient.read(path, { ifMatch: etag })).rejects.toThrow(BlobChanged);
  await expect(patient.open(path, { ifMatch: etag })).rejects.toThrow(BlobChanged);
  await expect(patient.readInto({ path, etag }, 0, Buffer.alloc(1))).rejects.toThrow(BlobChanged);
  expect(proxy.requests).toHaveLength(3);
});

it.each([
  { status: 409, code: 'BlobArchived' },
  { status: 404, code: 'ContainerNotFound' },
  { status: 400, code: 'InvalidHeaderValue' },
])('asks once when the lake answers $code', async (fault) => {
  proxy.fault = () => fault;
  await expect(patient.read(path)).rejects.toThrow(fault.code);
  expect(proxy.requests).toHaveLength(1);
});

it.each([{ status: 503, code: 'ServerBusy' }, 'reset'] as const)(
  "outlasts the lake's own four attempts: %j",
  async (fault) => {
    proxy.fault = () => (proxy.requests.length <= 4 ? fault : undefined);
    expect((await patient.read(path)).etag).toBe(etag);
    expect(proxy.requests).toHaveLength(5);
  }
);
