import { ContractCatalog } from '../../contracts/catalog.ts';
import { Registry } from '../../contracts/registry/registry.ts';
import { isolatedCompile } from '../../contracts/validation/isolated.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import type { Env } from './env.ts';
import type { Deployment } from './services.ts';

export type ContractServices = Pick<Pipeline, 'contracts' | 'findSchema'> & {
  readonly registry: Registry;
  readonly contractFiles: Deployment['contracts'];
};

export function contractServices(lake: Lake, deployment: Deployment, env: Env): ContractServices {
  const compile = isolatedCompile(env);
  const registry = new Registry(lake, compile);
  return {
    registry,
    contractFiles: deployment.contracts,
    findSchema: registry.findSchema,
    contracts: new ContractCatalog({ registry, builtIn: deployment.contracts, compile }),
  };
}
