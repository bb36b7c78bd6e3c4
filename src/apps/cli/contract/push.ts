import type { Config } from '../../../operations/config/schema.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, GatewayError } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { latestPayloads } from './payloads.ts';
import { RemoteRegistry } from './registry.ts';
import { report } from './report.ts';
import { type Entry, readEntries } from './schema-set.ts';
import { type Options, select } from './targets.ts';
import { tryOn } from './trial.ts';
import { type Verdict, verdictOn } from './verdict.ts';

/** Unless `--samples` asks for more, a push stays quick on a stream of any size. */
const QUICK_SAMPLE = { count: 100, maxBytes: 32 * 2 ** 20, maxListed: 20_000 };

export async function push(files: string[], options: Options): Promise<void> {
  const [targets, { config, folder }] = select(files, options);
  const entries = await readEntries(targets, folder);
  refuseCycles(entries);
  const gateway = new Gateway(options);
  const registry = new RemoteRegistry(gateway);
  // Everything is checked first, so that a refused schema leaves none of its references behind.
  const judged: [Entry, Verdict][] = [];
  for (const entry of entries) {
    const verdict = await verdictOn(entry, registry);
    const isNew = verdict.status !== 'unchanged';
    judged.push([
      entry,
      { ...verdict, ...(isNew && (await trialOf(entry, verdict, gateway, config, options))) },
    ]);
  }
  const refused = judged.filter(([, { status }]) => status === 'incompatible');
  for (const [, verdict] of refused) report(verdict, options);
  if (refused.length > 0) {
    console.error('Nothing was registered.');
    return;
  }
  for (const [entry, verdict] of judged) {
    try {
      const registered = verdict.status !== 'unchanged' && (await registry.register(entry));
      report(registered ? { ...verdict, status: 'registered', ...registered } : verdict, options);
    } catch (cause) {
      if (!(cause instanceof GatewayError)) throw cause;
      if (cause.status !== 409) throw new Error(`${entry.file}: ${cause.message}`, { cause });
      // Someone else has registered a version since the check.
      process.exitCode = EXIT_FOUND;
      console.error(`${entry.file}: ${cause.message}`.split('\n').map(printable).join('\n'));
      return;
    }
  }
}

/** It only informs, so a key that may push and not read still pushes. */
async function trialOf(
  { schema, streams, covers }: Entry,
  { notes = [] }: Verdict,
  gateway: Gateway,
  config: Config,
  { samples: count }: Options
): Promise<Pick<Verdict, 'samples' | 'notes'>> {
  if (streams === undefined || count === 0) return {};
  try {
    const sampling = { streams, covers, ...(count ? { count } : QUICK_SAMPLE) };
    return { samples: await tryOn(schema, await latestPayloads(gateway, config, sampling)) };
  } catch (error) {
    return { notes: [...notes, `No stored payload was tried: ${(error as Error).message}`] };
  }
}

function refuseCycles(entries: readonly Entry[]): void {
  const before = new Set<string>();
  for (const { file, subject, references } of entries) {
    const later = references.find((reference) => !before.has(reference.subject));
    if (later) {
      throw new Error(
        `${file} and ${later.name} refer to each other, which a registry cannot hold. Move them into one file.`
      );
    }
    before.add(subject);
  }
}
