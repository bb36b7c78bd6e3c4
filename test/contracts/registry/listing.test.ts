import { expect, test, vi } from 'vitest';
import { appOf } from '../../../src/apps/http/app.ts';
import { registryRoutes } from '../../../src/apps/http/registry/routes.ts';
import { register } from '../../../src/contracts/registry/registration.ts';
import { Registry } from '../../../src/contracts/registry/registry.ts';
import { compileInProcess } from '../../../src/contracts/validation/in-process.ts';
import { ADMIN } from '../../../src/operations/access/caller.ts';
import { memoryLake } from '../../support/memory-lake.ts';

/** With the 8 bytes of the schema, 64 KiB. */
const metadata = { sensitive: ['x'.repeat(2 ** 16 - 8 - '{"sensitive":[""]}'.length)] };

test.each([
  ['1,000 schemas', 1000, undefined],
  ['8 MiB, metadata included', 128, metadata],
])('a list holds %s', async (_, most, metadata) => {
  vi.spyOn(console, 'log').mockImplementation(() => {});
  const registry = new Registry(memoryLake(), compileInProcess);
  for (let n = 0; n <= most; n++) await register(registry, `s${n}`, { text: '"string"', metadata });
  const authenticator = { identify: async () => ADMIN };
  const services = { config: { streams: {} }, registry, authenticator };
  const app = appOf(registryRoutes, () => services);
  const list = async (limit: number) => {
    const init = { headers: { authorization: 'Bearer key' } };
    return (
      await app.request(`/registry/schemas?limit=${limit}`, init, {}, { waitUntil() {} })
    ).json();
  };
  expect(await list(most)).toHaveLength(most);
  expect(await list(most + 1)).toMatchObject({ error_code: 400 });
});
