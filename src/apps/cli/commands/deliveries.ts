import type { Command } from 'commander';
import type { LetterFacts } from '../../../consumers/sinks/letters.ts';
import type { SinkStatus } from '../../../consumers/sinks/status.ts';
import type { Page } from '../../../lake/lake.ts';
import { parseStream } from '../../../lake/stream.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { indented, show } from '../terminal.ts';

const PAGE = 1000;

interface Options extends GatewayOptions {
  readonly sink?: string;
}

export function register(program: Command): void {
  const deliveries = program
    .command('deliveries')
    .description("watch a stream's sinks, and send dead letters again");
  const command = (name: string, description: string): Command =>
    withGatewayOptions(deliveries.command(name))
      .description(description)
      .argument('<stream>', 'source/type')
      .option('--sink <name>', 'only this sink')
      .option('--json', 'print one JSON object a line');
  command(
    'status',
    'tell how far each sink has got; exits 1 if one is retrying or has dead letters'
  ).action(status);
  command('list', 'list the dead letters').action(list);
  command('resend', 'send dead letters again')
    .argument('[id...]', 'by default, all of them')
    .action(resend);
  command('discard', 'give up on dead letters').argument('<id...>').action(discard);
}

async function sinksOf(stream: string, options: Options): Promise<SinkStatus[]> {
  const { items } = await new Gateway(options).json<Page<SinkStatus>>(
    'GET',
    `/deliveries/${parseStream(stream)}`
  );
  const sinks = items.filter(({ sink }) => (options.sink ?? sink) === sink);
  if (sinks.length > 0) return sinks;
  throw new Error(`${stream} delivers to no sink${options.sink ? ` named ${options.sink}` : ''}.`);
}

const lettersPath = (stream: string, sink: string): string =>
  `/deliveries/${stream}/${sink}/dead-letters`;

/** With `ids`, just those, and an error if one is missing. */
async function lettersOf(
  stream: string,
  ids: readonly string[],
  options: Options
): Promise<LetterFacts[]> {
  const gateway = new Gateway(options);
  const letters: LetterFacts[] = [];
  for (const { sink } of await sinksOf(stream, options)) {
    const path = lettersPath(stream, sink);
    for await (const letter of gateway.items<LetterFacts>(path, { limit: PAGE })) {
      if (ids.length === 0 || ids.includes(letter.id)) letters.push(letter);
    }
  }
  const missing = ids.find((id) => !letters.some((letter) => letter.id === id));
  if (missing) throw new Error(`${stream} has no dead letter ${missing}.`);
  return letters.sort((a, b) => a.created.localeCompare(b.created));
}

async function status(stream: string, options: Options): Promise<void> {
  for (const each of await sinksOf(stream, options)) {
    const { sink, state, through, newest, deadLetters, reason, retryAt } = each;
    if (state === 'retrying' || deadLetters > 0) process.exitCode = EXIT_FOUND;
    const line = `${sink}  ${state}${each.refilling ? ' (refilling)' : ''}  through segment ${through} of ${newest}  dead letters: ${deadLetters}`;
    show(options, each, line, ...(reason ? [indented(`${reason} Next try: ${retryAt}`)] : []));
  }
}

function print(letter: LetterFacts, options: Options): void {
  const { created, sink, id, reason, count, example = '', backlog } = letter;
  const holds = [
    count > 1 ? `${example} and ${count - 1} more` : example,
    backlog && `journal segments ${backlog.firstSegment} to ${backlog.lastSegment}`,
  ];
  const notes = [reason, holds.filter(Boolean).join('; ')];
  show(options, letter, `${created}  ${sink}  ${id}`, ...notes.map(indented));
}

async function list(stream: string, options: Options): Promise<void> {
  for (const letter of await lettersOf(stream, [], options)) print(letter, options);
}

async function resend(stream: string, wanted: string[], options: Options): Promise<void> {
  const letters = await lettersOf(stream, wanted, options);
  for (const sink of new Set(letters.map((letter) => letter.sink))) {
    const ids = letters.filter((letter) => letter.sink === sink).map(({ id }) => id);
    while (ids.length > 0) {
      await new Gateway(options).json('POST', `${lettersPath(stream, sink)}/resend`, {
        ids: ids.splice(0, PAGE),
      });
    }
  }
  for (const letter of letters) print(letter, options);
  console.error(`Dead letters queued: ${letters.length}`);
}

async function discard(stream: string, ids: string[], options: Options): Promise<void> {
  for (const letter of await lettersOf(stream, ids, options)) {
    await new Gateway(options).json('DELETE', `${lettersPath(stream, letter.sink)}/${letter.id}`);
    print(letter, options);
  }
}
