import type { Command } from 'commander';
import { DEFAULTS } from '../../client/client.ts';
import { withGatewayOptions } from '../gateway.ts';
import { wholeNumber } from '../numbers.ts';

export function register(program: Command): void {
  withGatewayOptions(program.command('send'))
    .summary('send files, folders or standard input to a stream')
    .description(
      'Send each file as one payload or, with --events, as events. Running it again lands nothing twice. Exits 1 if a file or a record was refused or skipped, and 2 if sending failed.'
    )
    .argument('<stream>', 'source/type')
    .argument('[path...]', 'files and folders; standard input when there is none, or for -')
    .option('--events', 'send each line of NDJSON or item of a JSON array as an event')
    .option(
      '--id <id>',
      "the id of a single input (default: the file's name, and its hash for a payload)"
    )
    .option('--content-type <type>', 'the format of every file (default: by its extension)')
    .option('--contract-version <version>', 'check against this version, not the latest')
    .option('--concurrency <count>', 'requests in flight', wholeNumber(1), DEFAULTS.concurrency)
    .option('--retries <count>', 'attempts after the first', wholeNumber(0), DEFAULTS.retries)
    .option('--timeout <seconds>', 'for each attempt', wholeNumber(1), DEFAULTS.timeoutMs / 1000)
    .option('--json', 'print one JSON object a file')
    .action(async (stream, paths, options) =>
      options.events
        ? (await import('../send/events/run.ts')).runSendEvents(stream, paths, options)
        : (await import('../send/run.ts')).runSend(stream, paths, options)
    );
}
