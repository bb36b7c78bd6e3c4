import type { Config } from '../../operations/config/schema.ts';
import { type Pull, pullNamed } from '../../operations/config/settings/pulls.ts';
import { isFtp } from '../../operations/config/settings/secure-url.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';

/** Whether each run gets all that the source has. One with parameters gets what the other names. */
export function fetchesAll(config: Config, pull: Pull | undefined): boolean {
  if (pull === undefined || pull.incremental || isFtp(pull.url)) return false;
  return !pull.parameters || fetchesAll(config, pullNamed(config, pull.after as string));
}

/** Whether a run replaces the last. One that gets only some of the records never may. */
export const isSnapshot = (config: Config, pull: Pull): boolean =>
  settingsOf(config, pull.stream).supersede === true && fetchesAll(config, pull);
