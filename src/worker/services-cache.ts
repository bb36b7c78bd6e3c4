import { MINUTE_MS } from '../units.ts';
import type { Env } from './env.ts';

interface Built<Services> {
  readonly bindings: readonly (readonly [string, unknown])[];
  readonly services: Services;
  used: number;
}

/** A job that began before a change, or a gradual deployment, still brings the earlier `env`. */
const KEEP_UNUSED_MS = MINUTE_MS;

/**
 * Builds once for each set of secrets and bindings. Cloudflare keeps an isolate when only those
 * change, so whatever is derived from them must hang on what `build` returns, and on no module.
 */
export function cachedByEnv<Services>(build: (env: Env) => Services): (env: Env) => Services {
  let all: Built<Services>[] = [];
  return (env) => {
    const now = Date.now();
    let built = all.find(({ bindings }) => holdsExactly(env, bindings));
    if (built === undefined) {
      built = { bindings: Object.entries(env), services: build({ ...env }), used: now };
      all.unshift(built);
    }
    built.used = now;
    if (all.length > 1) all = all.filter(({ used }) => now - used < KEEP_UNUSED_MS);
    return built.services;
  };
}

function holdsExactly(env: Env, bindings: Built<unknown>['bindings']): boolean {
  return (
    Object.keys(env).length === bindings.length &&
    bindings.every(([name, value]) => env[name] === value)
  );
}
