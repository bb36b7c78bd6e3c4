import { type Command, Option } from 'commander';
import type { Batch } from '../../../sources/batches/batch.ts';
import type { Missed } from '../../../sources/batches/missed.ts';
import { lineOf, notesOn, outcomesOf } from '../batch-text.ts';
import { EXIT_FOUND, EXIT_HELD } from '../exit.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { wholeNumber } from '../numbers.ts';
import { chunksOf } from '../request.ts';
import { indented, print, printable, show } from '../terminal.ts';
import { batchOf, batchPath } from '../waiting.ts';

interface Options extends GatewayOptions {
  readonly limit: number;
  readonly wait?: boolean;
  readonly held?: boolean;
}

export function register(program: Command): void {
  const batch = program
    .command('batch')
    .description('follow, replay, withdraw and restore batches, and decide on held ones');
  const command = (usage: string, description: string, json = 'print JSON'): Command =>
    withGatewayOptions(batch.command(usage)).description(description).option('--json', json);
  const listing = (usage: string, description: string): Command =>
    command(usage, description, 'print one JSON object a line').option(
      '--limit <count>',
      'how many to print',
      wholeNumber(1),
      20
    );

  listing('list <stream>', "list a stream's batches, newest first")
    .option('--held', 'only those that wait for a decision')
    .action((stream, options) => list('/batches', stream, options, lineOf));
  listing('missed <stream>', "list a stream's missed deliveries, newest first").action(
    (stream, options) =>
      list('/missed-deliveries', stream, options, ({ due }: Missed) => `due ${due}`)
  );
  command('show <id>', 'show a batch; exits 1 if it failed, and 3 if it is held')
    .option('--wait', 'wait until it has ended or is held')
    .action(async (id, options) => void (await showBatch(id, options)));
  command('rejected <id>', 'print the rejected rows as CSV', 'print NDJSON').action(rejected);
  const change = (usage: string, description: string): Command =>
    command(usage, description).option('--no-wait', 'do not wait until it has ended');
  change(
    'replay <id>',
    'read the rejected rows, or a failed file, again; exits 1 if any is bad'
  ).action(replay);
  change('add <id>', "publish a held batch's rows beside the stream's others").action(
    async (id, options) => void (await act(id, 'add', options))
  );
  change('replace <id>', "publish a held batch's rows in place of those that it resembles")
    .option('--corrects <batch>', 'replace this batch instead')
    .action(async (id, options) => {
      await act(id, 'replace', options, { corrects: options.corrects });
    });
  command('discard <id>', 'end a held batch without publishing it').action(async (id, options) => {
    const batch = await new Gateway(options).json<Batch>('POST', `${batchPath(id)}/discard`);
    show(options, batch, `Discarded batch ${batch.id}. Its file stays in the lake.`);
  });
  change('withdraw <id>', "take a batch's rows out of the table and the sinks").action(
    async (id, options) => void (await act(id, 'withdraw', options))
  );
  change('restore <id>', 'publish the file of a superseded or withdrawn batch again')
    .addOption(
      new Option('--replace', 'remove the batch that stands in its place').conflicts('add')
    )
    .option('--add', 'keep the batch that stands in its place')
    .action(async (id, options) => {
      const action = options.replace ? 'replace' : options.add && 'add';
      await act(id, 'restore', options, { action });
    });
}

async function list<Item>(
  path: string,
  stream: string,
  options: Options,
  describe: (item: Item) => string
): Promise<void> {
  const query = {
    stream,
    limit: Math.min(options.limit, 200),
    ...(options.held && { state: 'held' }),
  };
  for await (const item of new Gateway(options).items<Item>(path, query, options.limit)) {
    show(options, item, describe(item));
  }
}

async function showBatch(id: string, options: Options): Promise<Batch> {
  const batch = await batchOf(new Gateway(options), id, options.wait);
  show(options, batch, lineOf(batch), ...notesOn(batch).map(indented));
  if (batch.state === 'failed') process.exitCode = EXIT_FOUND;
  else if (outcomesOf(batch).some(({ state }) => state === 'held')) process.exitCode = EXIT_HELD;
  return batch;
}

async function rejected(id: string, options: Options): Promise<void> {
  const format = options.json ? 'ndjson' : 'csv';
  const body = await new Gateway(options).open(`${batchPath(id)}/rejected?format=${format}`);
  if (process.stdout.isTTY) body.setEncoding('utf8');
  for await (const chunk of chunksOf(body)) {
    const safe = typeof chunk === 'string' ? chunk.replace(/[^\r\n]+/g, printable) : chunk;
    if (!(await print(safe))) return;
  }
}

async function replay(id: string, options: Options): Promise<void> {
  if ((await act(id, 'replay', options)).rows.rejected > 0) process.exitCode ??= EXIT_FOUND;
}

/** Asks for `action`, and shows the batch that carries it out. */
async function act(
  id: string,
  action: string,
  options: Options,
  query: Record<string, string | undefined> = {}
): Promise<Batch> {
  const given = Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]);
  const path = `${batchPath(id)}/${action}?${new URLSearchParams(given)}`;
  return showBatch((await new Gateway(options).json<Batch>('POST', path)).id, options);
}
