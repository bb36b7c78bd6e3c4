import type { BuiltInContracts } from '../../contracts/contract.ts';
import type { Config } from '../../operations/config/schema.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { type AccessServices, accessServices } from './access-services.ts';
import { type ContractServices, contractServices } from './contract-services.ts';
import { type Env, secretOf } from './env.ts';
import { jobsIn } from './jobs.ts';
import { type LakeServices, lakeServices } from './lake-services.ts';
import { journalIn } from './stream-calls.ts';
import { type TelemetryServices, telemetryServices } from './telemetry-services.ts';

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
    ...accessServices(storage.lake, config, env),
    ...contractServices(storage.lake, deployment, env),
  };
}
