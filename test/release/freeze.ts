// Has a release write a fixture:
//
//   npx tsx test/release/freeze.ts CHECKOUT test/release/fixtures/VERSION
//
// CHECKOUT is the release, installed and built. The folder starts with the last fixture's
// lakegate.yaml, contracts/ and secrets.json. What a release has written is never edited.

import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { containerSasUrl } from '../../src/apps/cli/dev/azurite.ts';
import { startSteadyAzurite } from '../support/azurite.ts';
import { ADMIN_KEY } from '../support/gateway.ts';
import { cosmosSink, tableSink } from '../support/sinks.ts';
import { OWN_CONNECTION, runWorker } from '../support/worker.ts';
import { clientOf } from './client.ts';
import { startOutbox, startPartner } from './partner.ts';
import { type Deployment, writeScenario } from './scenario.ts';
import { dumpBlocks, dumpLake, dumpRows, dumpSpool, writeLines } from './stores.ts';

const [checkout, fixture] = process.argv.slice(2).map((path) => resolve(path));
if (!fixture) throw new Error('Give the checkout of a release, and the folder of its fixture.');

/** A Workflow whose instance is lost after so many steps. */
const lostJobs = (steps?: number) => `
  export class LostJobs extends Jobs {
    run(event) {
      let left = ${steps};
      const take = (_name, _options, step) => (left-- > 0 ? step() : { done: true });
      return super.run(event, { do: take, sleep() {} });
    }
  }`;

const project = mkdtempSync(join(tmpdir(), 'lakegate-freeze-'));
const stops = [() => rmSync(project, { recursive: true })];
try {
  await freeze();
} finally {
  for (const stop of stops.reverse()) await stop();
}

async function freeze() {
  const secrets = JSON.parse(readFileSync(join(fixture, 'secrets.json'), 'utf8'));
  const azurite = startSteadyAzurite();
  stops.push(() => azurite.child.stop());
  const [account, partner, outbox, table, cosmos] = await Promise.all([
    azurite.ready,
    startPartner(),
    startOutbox(),
    tableSink(),
    cosmosSink(),
  ]);
  stops.push(partner.front.stop, outbox.stop, table.stop, cosmos.stop);
  const sasUrl = await containerSasUrl(account, 'lake');
  const env = {
    ...{ ...secrets, ...table.env, ...cosmos.env, LAKEGATE_ADMIN_KEY: ADMIN_KEY },
    ...{ LAKE_SAS_URL: sasUrl, LAKE_ACCOUNT_KEY: account.accountKey },
  };

  cpSync(fixture, project, { recursive: true });
  const worker = join(project, '.lakegate/deploy');
  let running: Awaited<ReturnType<typeof runWorker>> | undefined;
  stops.push(() => running?.runtime.dispose());

  const deploy = async ({ queues = [], steps, isBare, lakeUrl = sasUrl }: Deployment) => {
    await running?.runtime.dispose();
    writeFileSync(join(project, 'bare.json'), '{}');
    const build = ['build', '--config', isBare ? 'bare.json' : 'lakegate.yaml'];
    const command = [join(checkout, 'dist/cli/lakegate.js'), ...build];
    execFileSync(process.execPath, command, { cwd: project });
    appendFileSync(join(worker, 'index.js'), partner.beside + lostJobs(steps));
    running = await runWorker(worker, {
      env: { ...env, LAKE_SAS_URL: lakeUrl },
      miniflare: {
        workerLoaders: { LOADER: {} },
        workflows: { JOBS: { name: 'jobs', className: steps === undefined ? 'Jobs' : 'LostJobs' } },
        r2Buckets: ['SPOOL'],
        r2Persist: join(project, 'spool'),
        unsafeTriggerHandlers: true,
        queueProducers: Object.fromEntries(queues.map((name) => [name, name.toLowerCase()])),
        queueConsumers: {
          events: { maxBatchSize: 100, maxBatchTimeout: 1 },
          deliveries: { maxBatchSize: 1 },
          retries: { maxBatchSize: 1 },
        },
      },
    });
    const { url } = running;
    const tick = async (time = Date.now()) => {
      const scheduled = `${url}/cdn-cgi/handler/scheduled?time=${time}`;
      await (await fetch(scheduled, { headers: OWN_CONNECTION })).text();
    };
    return { ...clientOf(url, secrets), tick };
  };

  const { facts, sent, answers } = await writeScenario({ deploy, partner, account, sasUrl });
  writeLines(fixture, 'spool', await dumpSpool(running.runtime));
  writeLines(fixture, 'lake', await dumpLake(sasUrl));
  writeLines(fixture, 'blocks', await dumpBlocks(sasUrl));
  writeLines(fixture, 'rows', await dumpRows(env));
  writeLines(fixture, 'sent', sent);
  writeLines(fixture, 'answers', answers);
  writeFileSync(join(fixture, 'facts.json'), `${JSON.stringify(facts, null, 2)}\n`);
  cpSync(join(checkout, 'wrangler.toml'), join(fixture, 'wrangler.toml'));
}
