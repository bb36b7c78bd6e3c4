import { EXIT_FOUND } from '../exit.ts';
import { Gateway } from '../gateway.ts';
import { latestPayloads } from './payloads.ts';
import { RemoteRegistry } from './registry.ts';
import { report } from './report.ts';
import { readEntries } from './schema-set.ts';
import { type Options, select } from './targets.ts';
import { tryOn } from './trial.ts';
import { verdictOn } from './verdict.ts';

export async function check(files: string[], options: Options): Promise<void> {
  const { samples: count } = options;
  const [targets, { config, folder }] = select(files, options);
  if (count && targets.some(({ streams }) => !streams))
    throw new Error('--samples needs --stream.');
  const entries = await readEntries(targets, folder);
  const gateway = new Gateway(options);
  const registry = new RemoteRegistry(gateway);
  for (const entry of entries) {
    const verdict = await verdictOn(entry, registry);
    const { streams, covers, schema } = entry;
    const sample =
      count && streams && (await latestPayloads(gateway, config, { streams, covers, count }));
    const samples = sample
      ? await tryOn({ ...schema, dialect: verdict.dialect }, sample)
      : undefined;
    if (samples?.failed.length) process.exitCode = EXIT_FOUND;
    report({ ...verdict, samples }, options);
  }
}
