import type { Command } from 'commander';
import type { Deletion, Erasure, RunPage } from '../../../consumers/retention/shapes.ts';
import { parseStream } from '../../../lake/stream.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { printable, show } from '../terminal.ts';

interface Options extends GatewayOptions {
  readonly dryRun?: boolean;
}

export function register(program: Command): void {
  const retention = program
    .command('retention')
    .description('delete data by age or once it is read');
  withGatewayOptions(retention.command('run'))
    .description("apply a stream's retention rules now")
    .argument('<stream>', 'source/type')
    .option('--dry-run', 'list what would be deleted, and delete nothing')
    .option('--json', 'print one line of JSON for each page')
    .action(run);
  withGatewayOptions(retention.command('ack'))
    .description('acknowledge that a consumer has finished with a batch')
    .argument('<batch>', "the batch's id")
    .argument('<consumer>', 'a name in acknowledgedBy')
    .option('--json', 'print the answer as JSON')
    .action(acknowledge);
  withGatewayOptions(retention.command('audit'))
    .description('list what retention and erasures have deleted')
    .argument('<stream>', 'source/type')
    .option('--json', 'print one line of JSON for each record')
    .action(audit);
}

async function run(stream: string, options: Options): Promise<void> {
  const { dryRun = false, json } = options;
  const gateway = new Gateway(options);
  const path = `/retention/${parseStream(stream)}`;
  const verb = dryRun ? 'would delete' : 'deleted';
  const total = { blobs: 0, bytes: 0, rows: 0 };
  let cursor: string | undefined;
  do {
    const page = await gateway.json<RunPage>('POST', path, { dryRun, cursor });
    cursor = page.cursor;
    if (json) {
      console.log(JSON.stringify(page));
      continue;
    }
    for (const { path, size, neverLanded } of page.deleted) {
      console.log(`${verb} ${printable(path)}${lossOf(neverLanded)}`);
      total.blobs++;
      total.bytes += size;
    }
    if (page.rows) console.log(`${verb} ${rowsOf(page.rows)}`);
    total.rows += page.rows?.count ?? 0;
    for (const { subject, reason } of page.kept) {
      console.log(`kept (${page.rule}) ${printable(subject)}: ${reason}`);
    }
    if (page.waitsFor) console.log(`${page.rule}: the rest waits for ${page.waitsFor}.`);
  } while (cursor !== undefined);
  const rows = total.rows > 0 ? `, and ${total.rows} row(s) of the table` : '';
  if (!json) console.log(`In all, ${verb} ${total.blobs} blob(s) of ${total.bytes} bytes${rows}.`);
}

const rowsOf = ({ file, count, before }: NonNullable<RunPage['rows']>): string =>
  `${count} row(s) from before ${before} in ${printable(file)}`;

const lossOf = (code: string | undefined): string => (code ? ` (never landed: ${code})` : '');

async function acknowledge(batch: string, consumer: string, options: Options): Promise<void> {
  const [id, name] = [batch, consumer].map(encodeURIComponent);
  const answer = await new Gateway(options).json('PUT', `/batches/${id}/acknowledgements/${name}`);
  show(options, answer, `${consumer} has acknowledged ${batch}.`);
}

async function audit(stream: string, options: Options): Promise<void> {
  const gateway = new Gateway(options);
  const path = `/audit/${parseStream(stream)}`;
  for (const of of ['retention', 'erasure']) {
    for await (const record of gateway.items<Deletion | Erasure>(path, { of })) {
      const lines = linesOf(record);
      if (options.json || lines.length > 0) show(options, record, ...lines);
    }
  }
}

function linesOf(record: Deletion | Erasure): string[] {
  const blobs = record.blobs.map(({ path, neverLanded }) => `  ${path}${lossOf(neverLanded)}`);
  if ('rule' in record && record.rows) blobs.push(`  ${rowsOf(record.rows)}`);
  if ('rule' in record) return [`${record.time} rule ${record.rule}, by ${record.by}`, ...blobs];
  if (record.dryRun) return [];
  return [`${record.requested} ${subjectOf(record)}, by ${record.by}: ${record.phase}`, ...blobs];
}

function subjectOf({ id, redacts, subjects, fields = [] }: Erasure): string {
  if (id !== undefined) return `erasure of ${id}`;
  if (redacts) return 'redaction';
  return subjects
    ? `erasure where ${fields.join(', ')} (subjects: ${subjects})`
    : 'erasure of suppressed records';
}
