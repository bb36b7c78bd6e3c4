import { MINUTE_MS } from '../../base/units.ts';
import type { Env } from './env.ts';

interface Built<Services> {
  /** The services' own copy, which always has the latest bindings. */
  readonly env: Env;
  readonly services: Services;
  used: number;
}

/** A job that began before a change, or a gradual deployment, still brings the earlier `env`. */
const KEEP_UNUSED_MS = MINUTE_MS;

/**
 * Builds once for each set of secrets. Cloudflare keeps an isolate when only those change, so
 * whatever is derived from them must hang on what `build` returns, and on no module. A binding may
 * be a new object on any call, so it causes no build: services look it up in `env` at each use.
 */
export function cachedByEnv<Services>(build: (env: Env) => Services): (env: Env) => Services {
  let all: Built<Services>[] = [];
  return (env) => {
    const now = Date.now();
    let built = all.find((each) => hasSameSecrets(each.env, env));
    if (built === undefined) {
      const copy = { ...env };
      built = { env: copy, services: build(copy), used: now };
      all.unshift(built);
    }
    Object.assign(built.env, env);
    built.used = now;
    if (all.length > 1) all = all.filter(({ used }) => now - used < KEEP_UNUSED_MS);
    return built.services;
  };
}

function hasSameSecrets(known: Env, env: Env): boolean {
  const names = Object.keys(env);
  const isSame = (name: string): boolean =>
    typeof env[name] === 'string'
      ? known[name] === env[name]
      : typeof known[name] === typeof env[name];
  return names.length === Object.keys(known).length && names.every(isSame);
}
