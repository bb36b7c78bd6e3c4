import { type Command, Option } from 'commander';
import type { Page } from '../../../lake/lake.ts';
import { everyItem } from '../../../lake/pages.ts';
import type { Entry } from '../../../pipeline/quarantine/entry.ts';
import type { Outcome } from '../../../pipeline/quarantine/replay.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, queryOf, withGatewayOptions } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { callWithRetries } from '../waiting.ts';

interface Options extends GatewayOptions {
  readonly stream?: string;
  readonly code?: string;
  readonly since?: string;
  readonly until?: string;
  readonly state?: string;
  readonly dryRun?: boolean;
  readonly json?: boolean;
}

export function register(program: Command): void {
  const quarantine = program.command('quarantine').description('list and replay refused payloads');
  withSelection(quarantine.command('list'))
    .description('list refused payloads with their reasons')
    .addOption(
      new Option('--state <state>').choices(['waiting', 'replayed', 'all']).default('waiting')
    )
    .action(list);
  withSelection(quarantine.command('replay'))
    .description('send them through the pipeline again; exits 1 if any is still refused')
    .argument('[path...]', 'entries to replay, in place of a selection')
    .option('--dry-run', 'tell what would happen, and write nothing')
    .action(replay);
}

function withSelection(command: Command): Command {
  return withGatewayOptions(command)
    .option('--stream <pattern>', 'source/type, or a pattern such as shop/*')
    .option('--code <code>', 'an error code, such as contract_violation')
    .option('--since <time>', 'received at or after this ISO date or time')
    .option('--until <time>', 'received before this ISO date or time')
    .option('--json', 'print one JSON object a line');
}

/** Among the thousands of storage requests of a long replay, one may well fail. */
function aloud(caveat = ''): { attempts: number; onRetry(error: Error): void } {
  return {
    attempts: 4,
    onRetry: ({ message }) => console.error(`${printable(message)} Trying again.${caveat}`),
  };
}

async function list({ url, json, ...selection }: Options): Promise<void> {
  const gateway = new Gateway({ url });
  const entries = everyItem((cursor) =>
    callWithRetries<Page<Entry>>(
      gateway,
      'GET',
      `/quarantine?${queryOf({ ...selection, cursor })}`,
      aloud()
    )
  );
  for await (const entry of entries) {
    const { received, code, path, message } = entry;
    console.log(
      json ? JSON.stringify(entry) : `${received}  ${code}  ${path}\n  ${printable(message)}`
    );
  }
}

async function replay(paths: string[], { url, json, ...selection }: Options): Promise<void> {
  const gateway = new Gateway({ url });
  const body = { ...selection, paths: paths.length > 0 ? paths : undefined };
  const outcomes = everyItem((cursor) =>
    callWithRetries<Page<Outcome>>(gateway, 'POST', '/quarantine/replay', {
      body: { ...body, cursor },
      ...aloud(selection.dryRun ? '' : ' The totals leave out what that attempt landed.'),
    })
  );
  const counts = { created: 0, already_exists: 0, suppressed: 0, refused: 0 };
  for await (const outcome of outcomes) {
    const { entry, status, message, rejectedCount } = outcome;
    counts[status]++;
    if (status === 'refused' || rejectedCount) process.exitCode = EXIT_FOUND;
    if (json) console.log(JSON.stringify(outcome));
    else if (message) console.log(`${entry}\n  ${printable(message)}`);
    else if (rejectedCount) console.log(`${entry}\n  Records still rejected: ${rejectedCount}`);
  }
  const verb = selection.dryRun ? 'would land' : 'landed';
  console.error(
    `${counts.created} ${verb}, ${counts.already_exists} already there, ${counts.refused} still refused${counts.suppressed > 0 ? `, ${counts.suppressed} suppressed` : ''}`
  );
}
