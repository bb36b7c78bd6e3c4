import { expect, it } from 'vitest';
import { unstable_readConfig } from 'wrangler';
import { COMPATIBILITY_DATE, COMPATIBILITY_FLAGS } from '../../src/apps/cli/project/runtime.ts';

it('deploys on the runtime that the tests use, where fetch reaches a Worker of its zone', () => {
  expect(COMPATIBILITY_FLAGS).toContain('global_fetch_strictly_public');
  expect(unstable_readConfig({ config: 'wrangler.toml' })).toMatchObject({
    compatibility_date: COMPATIBILITY_DATE,
    compatibility_flags: COMPATIBILITY_FLAGS,
  });
});

it('deploys with nothing on that would show a SAS or keep an old key alive', () => {
  expect(unstable_readConfig({ config: 'wrangler.toml' })).toMatchObject({
    preview_urls: false,
    observability: { logs: { invocation_logs: false }, traces: { enabled: false } },
  });
});
