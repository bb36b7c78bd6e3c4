import { cloudflareTest } from '@cloudflare/vitest-pool-workers';
import { defineConfig } from 'vitest/config';
import { COMPATIBILITY_DATE, COMPATIBILITY_FLAGS } from './src/apps/cli/project/runtime.ts';

// The tests need no network: Miniflare and wrangler would otherwise call Cloudflare.
process.env.CLOUDFLARE_CF_FETCH_ENABLED = 'false';
process.env.WRANGLER_SEND_METRICS = 'false';

const patience = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 30_000 } },
};

export default defineConfig({
  test: {
    // Most tests wait on a server, so three files run at once even on two cores.
    maxWorkers: 3,
    projects: [
      {
        // Plain logic, in Node.
        test: {
          ...patience,
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['**/*.{gateway,workerd,install}.test.ts'],
          globalSetup: 'test/support/setup-kernel.ts',
        },
      },
      {
        // The built Worker in workerd and the built command, with Azurite as the lake.
        test: {
          ...patience,
          name: 'gateway',
          include: ['test/**/*.gateway.test.ts'],
          globalSetup: 'test/support/setup-gateway.ts',
        },
      },
      {
        // Installs the package as a user would. It needs the network, so `npm test` leaves it out.
        test: { ...patience, name: 'install', include: ['test/**/*.install.test.ts'] },
      },
      {
        // Test code that itself runs inside workerd.
        plugins: [
          cloudflareTest({
            miniflare: {
              compatibilityDate: COMPATIBILITY_DATE,
              compatibilityFlags: COMPATIBILITY_FLAGS,
              modulesRules: [{ type: 'CompiledWasm', include: ['**/*.wasm'] }],
            },
          }),
        ],
        test: {
          ...patience,
          name: 'workerd',
          include: ['test/**/*.workerd.test.ts'],
          globalSetup: 'test/support/setup-kernel.ts',
        },
      },
    ],
  },
});
