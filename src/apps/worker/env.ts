import { LakegateError } from '../../base/errors/error.ts';

/** The Worker's bindings. The configuration names further secrets. */
export interface Env {
  readonly LOADER?: WorkerLoader;
  readonly SPOOL?: R2Bucket;
  readonly [name: string]: unknown;
}

export function secretOf(env: Env, name: string): string {
  const value = env[name];
  if (typeof value === 'string' && value.trim() !== '') return value.trim();
  throw new LakegateError(
    'not_configured',
    `The secret ${name} is not set. Set it with "wrangler secret put ${name}".`
  );
}
