import { LakegateError } from '../../base/errors/error.ts';
import { retryBinding } from '../../base/retry.ts';

/** The Worker's bindings. The configuration names further secrets. */
export interface Env {
  readonly LOADER?: WorkerLoader;
  readonly JOB_RUNNER?: DurableObjectNamespace;
  readonly EVENTS?: Queue;
  readonly DELIVERIES?: Queue;
  readonly RETRIES?: Queue;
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

export function namespaceOf(env: Env, binding: string): DurableObjectNamespace {
  const namespace = env[binding];
  if (namespace !== undefined) return namespace as DurableObjectNamespace;
  throw new LakegateError(
    'not_configured',
    `The Durable Object binding ${binding} is missing. "lakegate build" prints the lines to add.`
  );
}

/** Makes a call, which must be safe to repeat, to the Durable Object of this name. */
export async function callObject<Calls, Result>(
  env: Env,
  binding: string,
  name: string,
  call: (object: Calls) => Promise<Result>
): Promise<Result> {
  const namespace = namespaceOf(env, binding);
  try {
    // A stub that has thrown stays broken, so each try takes a new one.
    return await retryBinding(() => call(namespace.getByName(name) as Calls));
  } catch (cause) {
    const message = `The Durable Object ${binding} cannot be reached. Try again.`;
    throw new LakegateError('coordinator_unavailable', message, { cause });
  }
}
