import type { Command } from 'commander';
import { type Erasure, hasFoundAny, type Tally } from '../../../consumers/retention/shapes.ts';
import type { Suppression } from '../../../consumers/retention/suppression/shapes.ts';
import { matchesStream, parseStream } from '../../../lake/stream.ts';
import { subjectsIn } from '../erase-subjects.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { callWithRetries, follow } from '../waiting.ts';

interface Options extends GatewayOptions {
  readonly where?: readonly string[];
  readonly whereFile?: string;
  readonly suppress?: boolean;
  readonly dryRun?: boolean;
}

/** Between two lines of progress, so that a short erasure prints none. */
const PROGRESS_MS = 3000;

export function register(program: Command): void {
  withGatewayOptions(program.command('erase'))
    .description(
      "remove people's records, or a payload, an event or a batch, for good; exits 1 if none is found"
    )
    .argument('<stream>', "source/type, or with --where a pattern such as 'shop/*'")
    .argument('[id]', 'the id of a payload, an event or a batch')
    .option(
      '--where <field=value>',
      'a person, as in /customer/email=ada@example.com; repeat it for more people',
      (condition: string, earlier: string[] = []) => [...earlier, condition]
    )
    .option('--where-file <file>', 'a person on each line, as for --where; - is standard input')
    .option('--suppress', 'also drop their records when they are sent later')
    .option('--dry-run', 'list what would be removed, and remove nothing')
    .option('--json', "print each stream's audit record as a line of JSON")
    .action(erase);
}

async function erase(pattern: string, id: string | undefined, options: Options): Promise<void> {
  const { dryRun = false, suppress } = options;
  const subjects = await subjectsIn(options.where ?? [], options.whereFile);
  if ((id === undefined) === (subjects.length === 0)) {
    throw new Error('Give either an id, or --where FIELD=VALUE.');
  }
  const gateway = new Gateway(options);
  const isPattern = id === undefined && pattern.includes('*');
  // First, so that it holds also where no stream matches yet.
  const suppression =
    suppress && id === undefined && !dryRun
      ? await gateway.json<Suppression>('POST', '/suppressions', {
          streams: pattern,
          where: subjects,
        })
      : undefined;
  if (suppression) console.error(`Suppression ${suppression.id} drops their later records.`);
  const suppressIn = suppress && isPattern ? pattern : undefined;
  const streams = isPattern ? await streamsOf(gateway, pattern) : [parseStream(pattern)];
  const request = {
    id,
    where: id === undefined ? subjects : undefined,
    suppress,
    suppressIn,
    dryRun,
  };
  // All are started first, so that each goes on if the command is stopped.
  const started: Erasure[] = [];
  for (const stream of streams) {
    started.push(await gateway.json<Erasure>('POST', `/erasures/${stream}`, request));
  }
  const records: Erasure[] = [];
  for (const each of started) {
    const record = await ended(gateway, each);
    if (record.error) throw new Error(printable(`${record.stream}: ${record.error}`));
    records.push(record);
    if (options.json) console.log(JSON.stringify(record));
    else print(record);
  }
  for (const warning of new Set(records.flatMap(({ warnings = [] }) => warnings))) {
    console.error(`Warning: ${printable(warning)}`);
  }
  if (!records.some(hasFoundAny)) process.exitCode = EXIT_FOUND;
}

async function streamsOf(gateway: Gateway, pattern: string): Promise<string[]> {
  type Streams = { items: { stream: string }[] };
  const { items } = await callWithRetries<Streams>(gateway, 'GET', '/streams');
  const streams = items.map(({ stream }) => stream).filter((each) => matchesStream(pattern, each));
  if (streams.length > 0) return streams;
  throw new Error(`No stream matches ${printable(pattern)}.`);
}

export function ended(gateway: Gateway, { stream, erasure }: Erasure): Promise<Erasure> {
  let shown = Date.now();
  const isOver = ({ phase, look, scanned = 0, records = 0 }: Erasure): boolean => {
    if (phase !== 'done' && look && Date.now() - shown > PROGRESS_MS) {
      shown = Date.now();
      const place = phase === 'zone' ? 'table' : phase;
      console.error(`${stream}: look ${look}, ${place}; blobs read ${scanned}, records ${records}`);
    }
    return phase === 'done';
  };
  return follow<Erasure>(
    gateway,
    `/erasures/${stream}/${erasure}`,
    isOver,
    ({ error }) => error && printable(`${error} (erasure ${erasure})`)
  );
}

function print(record: Erasure): void {
  const { stream, id, dryRun, blobs, batches, events = [], rejected = [], spooled } = record;
  if (!hasFoundAny(record)) {
    console.log(`${stream} holds nothing ${id === undefined ? 'that matches' : 'under this id'}.`);
    return;
  }
  console.log(`${dryRun ? 'Would erase' : 'Erased'}${id === undefined ? ` in ${stream}` : ''}:`);
  for (const batch of batches) console.log(`  batch ${batch}`);
  for (const blob of blobs) console.log(`  ${printable(blob.path)}`);
  for (const { path, ordinal } of events) console.log(`  event ${ordinal} of ${printable(path)}`);
  for (const path of rejected) console.log(`  a rejected event in ${printable(path)}`);
  printTally('removed whole, with all else that they hold', record.removed);
  printTally('rewritten in place', record.rewritten);
  if (record.keys) console.log(`  keys, with every version: ${record.keys}`);
  if (id === undefined) console.log(`  records in raw/: ${record.records ?? 0}`);
  console.log(`  rows in the table: ${record.zoneRows}`);
  if (record.oldCopies) console.log("  rows or statistics in the table's past");
  console.log(`  records in sinks: ${record.sinkRecords}`);
  if (spooled > 0) console.log(`  webhooks in the spool: ${spooled}`);
}

function printTally(what: string, tally: Tally | undefined): void {
  if (!tally?.count) return;
  const { count, paths } = tally;
  console.log(`  blobs ${what}: ${count}`);
  for (const path of paths) console.log(`    ${printable(path)}`);
  if (count > paths.length) console.log(`    and ${count - paths.length} more`);
}
