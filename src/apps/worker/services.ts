import { waitUntil } from 'cloudflare:workers';
import { loggable } from '../../base/errors/loggable.ts';
import { ContractCatalog } from '../../contracts/catalog.ts';
import type { BuiltInContracts } from '../../contracts/contract.ts';
import { Registry } from '../../contracts/registry/registry.ts';
import { isolatedCompile } from '../../contracts/validation/isolated.ts';
import { type Connection, connect } from '../../lake/connect.ts';
import { type LakeSecrets, readLakeSecrets } from '../../lake/credentials/secrets.ts';
import type { Lake } from '../../lake/lake.ts';
import { Authenticator } from '../../operations/access/authenticator.ts';
import { Keys } from '../../operations/access/keys.ts';
import { RateLimiter, type SharedCounter } from '../../operations/access/rate-limiter.ts';
import { KeyLog } from '../../operations/access/store/log.ts';
import type { Config } from '../../operations/config/schema.ts';
import { DEFAULT_RATE_LIMIT } from '../../operations/config/settings/access.ts';
import { type Flush, Meter } from '../../operations/metrics/meter.ts';
import { type Telemetry, telemetryOf } from '../../operations/tracing/telemetry.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import { Suppressions } from '../../pipeline/suppression/suppressions.ts';
import { type Env, secretOf } from './env.ts';
import { jobsIn, sendToJob } from './jobs.ts';
import { callCatalog, journalIn, shardsIn } from './stream-calls.ts';

/** What `lakegate build` puts into the Worker. */
export interface Deployment {
  readonly config: Config;
  readonly contracts: BuiltInContracts;
}

export type Services = Runtime &
  LakeServices &
  AccessServices &
  ContractServices &
  TelemetryServices & { readonly env: Env };

/** Throws `not_configured` without the admin key or the lake, so such a Worker serves nothing. */
export function createServices(deployment: Deployment, env: Env): Services {
  const { config } = deployment;
  secretOf(env, 'LAKEGATE_ADMIN_KEY');
  const storage = lakeServices(env);
  return {
    env,
    config,
    now: () => new Date(),
    secret: (name) => secretOf(env, name),
    ...jobsIn(env),
    ...storage,
    ...telemetryServices(env),
    journal: journalIn(env),
    suppressions: new Suppressions(storage.lake, (isChanged) =>
      callCatalog(env, (catalog) => catalog.suppressions(isChanged))
    ),
    events: shardsIn(env, storage.lake, config),
    ...accessServices(storage.lake, config, env),
    ...contractServices(storage.lake, deployment, env),
  };
}

interface LakeServices extends Pick<Connection, 'lake' | 'signer'> {
  readonly lakeSecrets: LakeSecrets;
}

function lakeServices(env: Env): LakeServices {
  const lakeSecrets = readLakeSecrets(env);
  for (const fault of lakeSecrets.faults) console.log(JSON.stringify(loggable(fault)));
  const { lake, signer } = connect(lakeSecrets, waitUntil);
  return { lake, signer, lakeSecrets };
}

interface AccessServices {
  readonly authenticator: Authenticator;
  readonly keys: Keys;
  readonly rateLimiter: RateLimiter;
}

function accessServices(lake: Lake, config: Config, env: Env): AccessServices {
  const log = new KeyLog(lake);
  const rateLimit = config.keys?.rateLimit ?? DEFAULT_RATE_LIMIT;
  return {
    authenticator: new Authenticator(secretOf(env, 'LAKEGATE_ADMIN_KEY'), log),
    keys: new Keys(log, rateLimit),
    rateLimiter: new RateLimiter(rateLimit, () => env.RATE_LIMITER as SharedCounter | undefined),
  };
}

type ContractServices = Pick<Pipeline, 'contracts' | 'findSchema'> & {
  readonly registry: Registry;
  readonly contractFiles: Deployment['contracts'];
};

function contractServices(lake: Lake, deployment: Deployment, env: Env): ContractServices {
  const compile = isolatedCompile(env);
  const registry = new Registry(lake, compile);
  return {
    registry,
    contractFiles: deployment.contracts,
    findSchema: registry.findSchema,
    contracts: new ContractCatalog({ registry, builtIn: deployment.contracts, compile }),
  };
}

interface TelemetryServices {
  readonly meter: Meter;
  readonly telemetry: Telemetry | undefined;
}

/** The flushes of so long go to the lake in one write. */
const STORE_AFTER_MS = 5000;

function telemetryServices(env: Env): TelemetryServices {
  const telemetry = telemetryOf(env);
  // In this order, since a flush that the job refuses comes again and a collector would add it twice.
  const send = async (flush: Flush): Promise<void> => {
    await sendToJob(env, { kind: 'metrics', id: '' }, flush, Date.now() + STORE_AFTER_MS);
    await telemetry?.exportMetrics(flush);
  };
  return { telemetry, meter: new Meter(send) };
}
