import type { Lake } from '../../lake/lake.ts';
import { Authenticator } from '../../operations/access/authenticator.ts';
import { Keys } from '../../operations/access/keys.ts';
import { RateLimiter, type SharedCounter } from '../../operations/access/rate-limiter.ts';
import { KeyLog } from '../../operations/access/store/log.ts';
import type { Config } from '../../operations/config/schema.ts';
import { DEFAULT_RATE_LIMIT } from '../../operations/config/settings/access.ts';
import { type Env, secretOf } from './env.ts';

export interface AccessServices {
  readonly authenticator: Authenticator;
  readonly keys: Keys;
  readonly rateLimiter: RateLimiter;
}

export function accessServices(lake: Lake, config: Config, env: Env): AccessServices {
  const log = new KeyLog(lake);
  const rateLimit = config.keys?.rateLimit ?? DEFAULT_RATE_LIMIT;
  return {
    authenticator: new Authenticator(secretOf(env, 'LAKEGATE_ADMIN_KEY'), log),
    keys: new Keys(log, rateLimit),
    rateLimiter: new RateLimiter(rateLimit, () => env.RATE_LIMITER as SharedCounter | undefined),
  };
}
