import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';
import { parse } from 'yaml';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';
import { freshLake } from '../support/lake.ts';
import { cosmosSink, tableSink } from '../support/sinks.ts';
import { clientOf } from './client.ts';
import { startPartner } from './partner.ts';
import { loadBlocks, loadLake, loadRows, loadSpool, readLines } from './stores.ts';

export const FOLDER = 'test/release/fixtures/0.1.0';

const textOf = (name: string) => readFileSync(join(FOLDER, name), 'utf8');

/** The ids and the keys that the release gave out. */
export const facts = JSON.parse(textOf('facts.json'));

const HOUR_MS = 3_600_000;

export type Upgraded = Awaited<ReturnType<typeof openFixture>>;

/** Today's gateway, on all that the release stored, with the release's configuration. */
export async function openFixture() {
  const secrets = JSON.parse(textOf('secrets.json'));
  const { sasUrl } = await freshLake();
  const [blobs, partner, table, cosmos] = await Promise.all([
    loadLake(sasUrl, readLines(FOLDER, 'lake')),
    startPartner(),
    tableSink(),
    cosmosSink(),
    loadBlocks(sasUrl, readLines(FOLDER, 'blocks')),
  ]);
  const env = { ...secrets, ...table.env, ...cosmos.env };
  await loadRows(env, readLines(FOLDER, 'rows'));
  const gateway = await startGateway({
    sasUrl,
    config: parse(textOf('lakegate.yaml')),
    files: { 'contracts/order.json': textOf('contracts/order.json') },
    env: { ...env, LAKE_ACCOUNT_KEY: inject('azurite').accountKey },
    beside: partner.beside,
    miniflare: { r2Buckets: ['SPOOL'] },
  });
  await loadSpool(gateway.runtime, readLines(FOLDER, 'spool'));

  // On the hour, when every task runs, and late enough for whatever is open to have expired.
  let hour = Math.floor(Date.now() / HOUR_MS) + 48;
  return {
    ...clientOf(gateway.url, secrets),
    ...{ blobs, partner, env, sasUrl },
    ...{ lake: gateway.lake, logs: gateway.logs, runtime: gateway.runtime },
    tick: () => gateway.tick(new Date(hour++ * HOUR_MS)),
    command: (...args: string[]) =>
      lakegate(args, { env: { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: ADMIN_KEY } }),
    stop: () => Promise.all([gateway, partner.front, table, cosmos].map((each) => each.stop())),
  };
}
