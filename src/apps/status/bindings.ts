import { location as registry } from '../../contracts/registry/log/files.ts';
import type { Lake } from '../../lake/lake.ts';
import { everyItem } from '../../lake/pages.ts';
import type { Config } from '../../operations/config/schema.ts';
import { type Check, failed, lacking, passed } from './report.ts';

interface Binding {
  /** Of wrangler.toml. Unset for a Durable Object, without which the gateway does not work. */
  readonly section?: string;
  readonly loss: string;
  /** Whether the binding adds to a feature that is in use, and whether one cannot do without it. */
  helps?(config: Config): boolean;
  isNeeded?(config: Config, lake: Lake | undefined): boolean | Promise<boolean>;
}

const BINDINGS: Readonly<Record<string, Binding>> = {
  LOADER: {
    section: 'worker_loaders',
    loss: "the registry's schemas cannot be registered or enforced",
    isNeeded: ({ streams }, lake) =>
      Object.values(streams).some(({ contract }) => contract?.subject) ||
      holdsFiles(lake, `${registry.root}/`),
  },
  COORDINATOR: { loss: 'nothing can land' },
  CATALOG: { loss: 'no stream can be opened' },
  EVENT_SHARD: { loss: 'no event can land' },
  JOB_RUNNER: { loss: 'no file, pull or sink is served, and no request is counted' },
  SPOOL: {
    section: 'r2_buckets',
    loss: 'a webhook gets 503 while the lake is down, and GitHub never sends it again',
    helps: ({ sources }) => Object.keys(sources).length > 0,
  },
};

export function hasUploads({ streams }: Config): boolean {
  return Object.values(streams).some(({ uploads }) => uploads);
}

export function bindingChecks(
  bound: readonly string[],
  config: Config,
  lake: Lake | undefined
): Promise<Check[]> {
  const checkOf = async ([name, binding]: [string, Binding]): Promise<Check> => {
    if (bound.includes(name)) return passed(name, 'Bound.');
    const detail = `Not bound, so ${binding.loss}.`;
    if (binding.section === undefined) {
      return failed(name, detail, 'Run "lakegate build" for the lines to add to wrangler.toml.');
    }
    if (binding.helps?.(config) === false) return passed(name, 'Not bound, and not needed.');
    const isNeeded = (await binding.isNeeded?.(config, lake)) ?? false;
    const fix = `Add [[${binding.section}]] with binding = "${name}" to wrangler.toml.`;
    return lacking(name, isNeeded, detail, fix);
  };
  return Promise.all(Object.entries(BINDINGS).map(checkOf));
}

/** Only a warning: nothing tells whether a sink or a source is in the Worker's own zone. */
export function flagChecks(flags: readonly string[], config: Config): Check[] {
  const name = 'global_fetch_strictly_public';
  const callsOut = Object.keys({ ...config.sinks, ...config.pulls }).length > 0;
  if (flags.includes(name) || !callsOut) return [];
  const detail = 'Not set, so a sink or a pull cannot reach a Worker in the same Cloudflare zone.';
  return [lacking(name, false, detail, `Add "${name}" to compatibility_flags in wrangler.toml.`)];
}

/** False also when the lake cannot be listed, which another check reports. */
async function holdsFiles(lake: Lake | undefined, prefix: string): Promise<boolean> {
  if (lake === undefined) return false;
  const files = everyItem((cursor) => lake.list(prefix, { cursor, limit: 10 }));
  return files.next().then(
    ({ done }) => !done,
    () => false
  );
}
