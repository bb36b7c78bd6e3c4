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
import { DAY_MS } from '../../src/base/units.ts';
import { startSteadyAzurite } from '../support/azurite.ts';
import { ADMIN_KEY } from '../support/gateway.ts';
import { cosmosSink, tableSink } from '../support/sinks.ts';
import { DURABLE_OBJECTS, OWN_CONNECTION, runWorker } from '../support/worker.ts';
import { clientOf } from './client.ts';
import { startOutbox, startPartner } from './partner.ts';
import { type Deployment, writeScenario } from './scenario.ts';
import { dumpBlocks, dumpLake, dumpRows, dumpSpool, writeLines } from './stores.ts';

const [checkout, fixture] = process.argv.slice(2).map((path) => resolve(path));
if (!fixture) throw new Error('Give the checkout of a release, and the folder of its fixture.');

/** Code for the Worker's entry: Durable Objects that leave work undone, and a clock that is behind. */
const faultsOf = ({ steps, losesCommits, daysBehind = 0 }: Deployment) => `
  export class FaultyJobRunner extends JobRunner {
    #taken = 0;
    async alarm() {
      const steps = ${JSON.stringify(steps)};
      const allowed = steps?.[this.ctx.storage.kv.get('job')?.kind] ?? 0;
      if (!steps || allowed === 'all' || this.#taken++ < allowed) await super.alarm();
    }
  }
  export class FaultyCoordinator extends Coordinator {
    async call(stream, name, args) {
      return ${losesCommits} && name === 'confirm' ? {} : super.call(stream, name, args);
    }
    async alarm() {
      if (!${losesCommits}) await super.alarm();
    }
  }
  if (${daysBehind}) {
    globalThis.Date = new Proxy(Date, {
      construct: (Real, args) =>
        args.length > 0 ? new Real(...args) : new Real(Real.now() - ${daysBehind * DAY_MS}),
    });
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

  const deploy = async (deployment: Deployment) => {
    const { isBare, lakeUrl = sasUrl } = deployment;
    await running?.runtime.dispose();
    writeFileSync(join(project, 'bare.json'), '{}');
    const build = ['build', '--config', isBare ? 'bare.json' : 'lakegate.yaml'];
    const command = [join(checkout, 'dist/cli/lakegate.js'), ...build];
    execFileSync(process.execPath, command, { cwd: project });
    appendFileSync(join(worker, 'index.js'), partner.beside + faultsOf(deployment));
    running = await runWorker(worker, {
      env: { ...env, LAKE_SAS_URL: lakeUrl },
      miniflare: {
        workerLoaders: { LOADER: {} },
        durableObjects: {
          ...DURABLE_OBJECTS,
          JOB_RUNNER: { className: 'FaultyJobRunner', useSQLite: true },
          COORDINATOR: { className: 'FaultyCoordinator', useSQLite: true },
        },
        r2Buckets: ['SPOOL'],
        r2Persist: join(project, 'spool'),
        unsafeTriggerHandlers: true,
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
