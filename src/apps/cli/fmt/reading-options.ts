import type { Command } from 'commander';
import { formatNames } from '../../../formats/media-types.ts';

/** How local files are read, for `fmt` and `diff` alike. */
export function withReadingOptions(command: Command): Command {
  const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];
  return command
    .option('--type <format>', `${formatNames.join(', ')}, or a content type`)
    .option('--charset <name>', 'the character set of files with no byte order mark')
    .option('--csv <setting=value>', 'a CSV setting; may be repeated', collect)
    .option('--schema <file>', 'a JSON Schema that types CSV columns')
    .option('--stream <source/type>', "take this stream's settings from the configuration");
}
