import { Command, CommanderError } from 'commander';
import { version } from '../../../package.json';
import { EXIT_ERROR } from './exit.ts';
import { reportError } from './report-error.ts';

type CommandModule = { register(program: Command): void };

/** By the heading under which the help lists them. */
const groups: Record<string, Record<string, () => Promise<CommandModule>>> = {
  'Set up:': {
    init: () => import('./commands/init.ts'),
    dev: () => import('./commands/dev.ts'),
    demo: () => import('./commands/demo.ts'),
    build: () => import('./commands/build.ts'),
    doctor: () => import('./commands/doctor.ts'),
    keys: () => import('./commands/keys.ts'),
  },
  'Format and check:': {
    fmt: () => import('./commands/fmt.ts'),
    diff: () => import('./commands/diff.ts'),
    contract: () => import('./commands/contract.ts'),
  },
  'Land data:': {
    send: () => import('./commands/send.ts'),
    upload: () => import('./commands/upload.ts'),
    pull: () => import('./commands/pull.ts'),
    batch: () => import('./commands/batch.ts'),
    quarantine: () => import('./commands/quarantine.ts'),
  },
  'After landing:': {
    query: () => import('./commands/query.ts'),
    ddl: () => import('./commands/ddl.ts'),
    compact: () => import('./commands/compact.ts'),
    rebuild: () => import('./commands/rebuild.ts'),
    deliveries: () => import('./commands/deliveries.ts'),
    retention: () => import('./commands/retention.ts'),
    erase: () => import('./commands/erase.ts'),
    suppressions: () => import('./commands/suppressions.ts'),
    redact: () => import('./commands/redact.ts'),
    reconcile: () => import('./commands/reconcile.ts'),
  },
};

export async function runProgram(): Promise<void> {
  // A reader that leaves, as `head` does, must not cut the work short. Nor must a full disk.
  process.stdout.on('error', () => undefined);
  process.stdout.once('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') reportError(error);
  });
  process.stderr.on('error', () => undefined);
  const program = new Command('lakegate')
    .description('An edge gateway to Azure Data Lake Storage')
    .version(version)
    .exitOverride();

  // Only the command that runs is loaded, which keeps start-up short.
  const asked = process.argv[2] ?? '';
  const isKnown = Object.values(groups).some((commands) => Object.hasOwn(commands, asked));
  for (const [heading, commands] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const [name, load] of Object.entries(commands)) {
      if (name === asked || !isKnown) (await load()).register(program);
    }
  }

  try {
    await program.parseAsync();
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? 0 : EXIT_ERROR;
  }
}
