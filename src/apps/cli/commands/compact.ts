import type { Command } from 'commander';
import { parseStream, type Stream } from '../../../lake/stream.ts';
import type { Compaction } from '../../http/routes/tables.ts';
import { EXIT_FOUND, EXIT_HELD } from '../exit.ts';
import { Gateway, type GatewayOptions, withGatewayOptions } from '../gateway.ts';
import { printable } from '../terminal.ts';
import { follow } from '../waiting.ts';

export function register(program: Command): void {
  withGatewayOptions(program.command('compact'))
    .description("commit a stream's new rows to its table now; exits 1 if a blob is unreadable")
    .argument('<stream>', 'source/type')
    .option('--json', 'print the final state as JSON')
    .action((name: string, options: GatewayOptions) => {
      const stream = parseStream(name);
      return requestAndWait(stream, `/compactions/${stream}`, options);
    });
}

/** Posts a request to the table's job, waits until it is served or needs approval, and reports. */
export async function requestAndWait(
  stream: Stream,
  path: string,
  options: GatewayOptions
): Promise<void> {
  const gateway = new Gateway(options);
  const statePath = `/compactions/${stream}`;
  const before = await gateway.json<Compaction>('GET', statePath);
  const { request } = await gateway.json<{ request: number }>('POST', path);
  // The state goes on to ask for an approval until the job has seen it.
  const isHeld = ({ tableState }: Compaction): boolean =>
    tableState === 'awaiting approval' && !path.endsWith('/approvals');
  const status = await follow<Compaction>(
    gateway,
    statePath,
    (state) => state.served >= request || isHeld(state),
    troubleOf
  );
  const { count, latest } = status.unreadable;
  const isNewlyUnreadable = count > before.unreadable.count;
  if (isHeld(status)) process.exitCode = EXIT_HELD;
  else if (isNewlyUnreadable) process.exitCode = EXIT_FOUND;
  if (options.json) return console.log(JSON.stringify(status));
  console.log(summaryOf(status));
  if (isHeld(status)) console.error(approvalNotice(status));
  if (count === 0) return;
  const runs = isNewlyUnreadable ? 'were' : 'earlier runs';
  console.error(`Blobs that ${runs} left out, which "lakegate reconcile" lists: ${count}`);
  for (const blob of latest) console.error(`${printable(blob.path)}\n  ${printable(blob.reason)}`);
}

const troubleOf = ({ error }: Compaction): string | undefined =>
  error && printable(`${error.reason ?? 'A step failed.'} (${error.code})`);

function summaryOf({ stream, version, rows, journal }: Compaction): string {
  if (version !== undefined) return `Rows in tables/${stream}/ at version ${version}: ${rows}`;
  return journal === 0 ? `Nothing has landed in ${stream}.` : `${stream} has no rows.`;
}

function approvalNotice({ stream, reason, rewrite }: Compaction): string {
  const { bytes = 0, seconds = 0, dollars = 0 } = rewrite ?? {};
  const cost = `about ${Math.ceil(seconds / 60)} minutes and ${dollars.toFixed(2)} dollars`;
  return `${reason} Rewriting ${(bytes / 1e9).toFixed(1)} GB takes ${cost}.
To go ahead: lakegate rebuild ${stream} --approve`;
}
