import { expect, test } from 'vitest';
import { configSchema } from '../../src/operations/config/schema.ts';
import { replay } from '../../src/pipeline/quarantine/replay.ts';
import { selectEntries } from '../../src/pipeline/quarantine/select.ts';
import { ENV } from '../ingest/rig.ts';
import { pathsIn } from '../support/lake.ts';
import { rowsInZone } from '../tables/duckdb.ts';
import { compact, land } from '../tables/support.ts';
import { erase, fresh } from './support.ts';

const ADA = 'ada@example.com';

function withSettings(runtime, secret: string, more = {}) {
  const streams = { '*': { sensitive: { secret, hash: ['/email'] }, ...more } };
  const config = configSchema.parse({ streams });
  return { ...runtime, config, env: ENV, secret: (name) => ENV[name] };
}

test('a hashed id is erased by the id that was sent, also after a change of secret', async () => {
  const runtime = withSettings(fresh(), 'PII');
  await land(runtime, ADA, `{"email":"${ADA}"}\n{"email"`, 'application/x-ndjson');
  await compact(runtime);
  const later = withSettings(runtime, 'NEXT');
  await expect(land(later, ADA, `{"email":"${ADA}"`)).rejects.toThrow(/end/);
  expect(await erase(later, ADA)).toMatchObject({ zoneRows: 1 });
  const left = ['raw/', 'quarantine/'].map((zone) => pathsIn(runtime.lake, zone));
  expect([...(await Promise.all(left)), await rowsInZone(runtime.lake)]).toEqual([[], [], []]);
});

test('a payload that was quarantined under a hash is replayed under its own id', async () => {
  const runtime = withSettings(fresh(), 'PII');
  const latin1 = Buffer.from('{"order":"caf\xe9"}', 'latin1');
  await expect(land(runtime, 'order-7', latin1)).rejects.toThrow(/UTF-8/);
  const { items } = await selectEntries(runtime.lake, { stream: '*', state: 'waiting', limit: 9 });
  expect(items[0].id).toMatch(/^[\da-f]{64}$/);
  const mended = withSettings(runtime, 'PII', { charset: 'latin1' });
  const options = { dryRun: false, background: () => {} };
  expect(await replay(mended, items, options)).toMatchObject([
    { status: 'created', path: expect.stringMatching(/\/order-7.json$/) },
  ]);
});
