import type { Command } from 'commander';
import { withGatewayOptions } from '../gateway.ts';
import { wholeNumber } from '../numbers.ts';
import type { UploadOptions } from '../upload/run.ts';

const NOTES = `
Run the same command again to resume an upload that was interrupted.

Exit code: 0 when every row was accepted, 1 when the batch is done but rejected
some, 2 when the upload or the batch failed, 3 when the batch is held.`;

export function register(program: Command): void {
  withGatewayOptions(program.command('upload'))
    .description('upload a file of any size, and wait for its batch')
    .argument('<file>', 'CSV, NDJSON, a JSON array or Avro, plain or in gzip or zip')
    .requiredOption('--stream <source/type>', 'the stream that the file belongs to')
    .option('--name <name>', "the name to send it under (default: the file's own)")
    .option('--corrects <batch>', 'replace the rows of this batch')
    .option('--parallel <count>', 'blocks to send at once', wholeNumber(1), 4)
    .option('--no-wait', 'end once the file is in the lake')
    .option('--json', 'print the batch as JSON')
    .addHelpText('after', NOTES)
    .action(async (file: string, options: UploadOptions) => {
      const { runUpload } = await import('../upload/run.ts');
      process.exitCode = await runUpload(file, options);
    });
}
