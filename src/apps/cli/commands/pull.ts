import type { Command } from 'commander';
import type { PullSummary, Run, RunRequest } from '../../../sources/pulls/run.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { wholeNumber } from '../numbers.ts';
import { indented, show } from '../terminal.ts';
import { follow } from '../waiting.ts';

interface Options extends GatewayOptions, RunRequest {
  readonly wait: boolean;
  readonly limit: number;
  readonly deadLetters?: boolean;
}

export function register(program: Command): void {
  const pull = program.command('pull').description('run pulls, and see how they went');
  const command = (usage: string, description: string): Command =>
    withGatewayOptions(pull.command(usage))
      .description(description)
      .option('--json', 'print one JSON object a line');

  command('run <name>', 'run a pull now; exits 1 if it fails')
    .option('--dry-run', 'ask for one page or listing, and store no data')
    .option('--from <date>', 'backfill from this date or time, and leave the cursor as it is')
    .option('--to <date>', 'end the backfill before this date or time')
    .option('--retry <id>', 'run a dead letter again')
    .option('--no-wait', 'do not wait until it has ended')
    .action(start);
  command('pause <name>', 'ask the source for nothing until the pull is resumed').action(
    (name, options) => setPaused(name, 'pause', options)
  );
  command('resume <name>', 'go on with a paused pull').action((name, options) =>
    setPaused(name, 'resume', options)
  );
  command('list', 'list the pulls, each with its last and next run').action(list);
  command('history <name>', "list a pull's runs, newest first")
    .option('--dead-letters', 'only failed runs that have not been run again')
    .option('--limit <count>', 'how many to print', wholeNumber(1), 20)
    .action(history);
}

const pathOf = (name: string): string => `/pulls/${encodeURIComponent(name)}`;

async function start(name: string, options: Options): Promise<void> {
  const gateway = new Gateway(options);
  const { dryRun, from, to, retry } = options;
  const path = `${pathOf(name)}/runs`;
  const started = await gateway.json<Run>('POST', path, { dryRun, from, to, retry });
  let told: string | undefined;
  const isOver = ({ state, waitsUntil }: Run): boolean => {
    const isLongWait = Date.parse(waitsUntil ?? '') > Date.now() + 10_000;
    if (isLongWait && told !== waitsUntil) console.error(`Waiting until ${waitsUntil}`);
    told = waitsUntil;
    return state !== 'running';
  };
  const run = options.wait ? await follow(gateway, `${path}/${started.id}`, isOver) : started;
  print(run, options);
  if (run.state === 'failed') process.exitCode = EXIT_FOUND;
}

async function list(options: Options): Promise<void> {
  const { items } = await new Gateway(options).json<{ items: PullSummary[] }>('GET', '/pulls');
  for (const pull of items) printPull(pull, options);
}

async function setPaused(
  name: string,
  action: 'pause' | 'resume',
  options: Options
): Promise<void> {
  const path = `${pathOf(name)}/${action}`;
  printPull(await new Gateway(options).json<PullSummary>('POST', path), options);
}

function printPull(pull: PullSummary, options: Options): void {
  const { name, stream, after, paused, nextRun, lastRun } = pull;
  const last = lastRun ? `${lastRun.state} (${lastRun.started})` : 'never run';
  const next = [
    paused && `paused by ${paused.by} (${paused.since})`,
    nextRun && `next ${nextRun}`,
    after && `after ${after}`,
  ].filter(Boolean);
  show(options, pull, [name, stream, last, ...next].join('  '));
}

async function history(name: string, options: Options): Promise<void> {
  const gateway = new Gateway(options);
  const path = `${pathOf(name)}/${options.deadLetters ? 'dead-letters' : 'runs'}`;
  const limit = Math.min(options.limit, 200);
  for await (const run of gateway.items<Run>(path, { limit }, options.limit)) print(run, options);
}

function print(run: Run, options: Options): void {
  const { id, state, dryRun, from, to, error, notes = [] } = run;
  const counts = Object.entries({ ...run.counts, ...run.rows })
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${name} ${count}`);
  const kind = dryRun ? ' (dry run)' : from ? ` (${from} to ${to ?? 'now'})` : '';
  const details = [
    ...run.batches.map((batch) => `batch ${batch}`),
    ...notes,
    ...(error ? [`${error.message} (${error.code})`] : []),
  ];
  show(options, run, `${id}  ${state}${kind}  ${counts.join(', ')}`, ...details.map(indented));
}
