import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { bundleAsText } from '../../scripts/build/bundling.ts';
import { DUPLICATE, NEW } from '../../src/stream/events/index/id-index.ts';
import { OWN_CONNECTION, runWorker } from '../support/worker.ts';

const folder = mkdtempSync(join(tmpdir(), 'lakegate-index-'));
writeFileSync(join(folder, 'index.js'), await bundleAsText('test/events/index-worker.ts'));
const { url, runtime } = await runWorker(folder, {
  miniflare: { durableObjects: { SHARD: { className: 'Shard', useSQLite: true } } },
});
const call = async (path: string) => (await fetch(url + path, { headers: OWN_CONNECTION })).json();

afterAll(async () => {
  await runtime.dispose();
  rmSync(folder, { recursive: true });
});

describe("the index of ids in a Durable Object's SQLite", () => {
  it.each([7, 8])('answers as a map would, and leaves no row, with seed %i', async (seed) => {
    expect(await call(`/model/${seed}`)).toEqual({ rows: 0 });
  });

  it('holds the largest segment under the highest number, and starts again after a wipe', async () => {
    expect(await call('/wipe')).toEqual([[DUPLICATE], [NEW], [DUPLICATE]]);
  });
});
