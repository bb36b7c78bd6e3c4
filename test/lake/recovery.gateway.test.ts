import { expect, it, onTestFinished } from 'vitest';
import { freshLake, lakeAt, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

it('a probe finds no recovery in Azurite, and leaves nothing', async () => {
  const { lake } = await freshLake();
  expect(await lake.probeRecovery('system/probe')).toEqual([]);
  expect(await pathsIn(lake)).toEqual([]);
});

it.each([
  ['soft delete', 'DELETE', 202, { 'x-ms-delete-type-permanent': 'false' }],
  ['versioning', 'PUT', 201, { 'x-ms-version-id': '2026-01-01T00:00:00.0000000Z' }],
])('a probe finds %s by its header', async (feature, method, status, headers) => {
  const proxy = await startProxy((await freshLake()).sasUrl);
  onTestFinished(proxy.stop);
  proxy.fault = (request) =>
    request.method === method ? { status, code: '', headers } : undefined;
  expect(await lakeAt(proxy.sasUrl).probeRecovery('system/probe')).toEqual([feature]);
});
