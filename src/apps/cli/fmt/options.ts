import type { Command } from 'commander';
import type { DecodeContext } from '../../../formats/decode.ts';
import {
  declaredFormat,
  formatNames,
  formatOfFileName,
  formats,
} from '../../../formats/media-types.ts';
import type { DecodeLimits } from '../../../formats/payload.ts';
import type { FindSchema } from '../../../formats/schema-text.ts';
import { encodingNamed } from '../../../formats/text.ts';
import type { GatewayOptions } from '../gateway.ts';
import type { SettingOptions } from './configure.ts';

export interface FmtOptions extends GatewayOptions, SettingOptions {
  readonly check?: boolean;
  readonly write?: boolean;
  readonly digest?: boolean;
  readonly value?: boolean;
  readonly type?: string | undefined;
  readonly charset?: string;
}

/** Just under the longest string that V8 can make. */
const LIMITS: DecodeLimits = { maxBytes: 500 * 2 ** 20, isOutsideWorker: true };

/** Checks the options once, and gives the context in which to decode each file. */
export async function contextsFor(options: FmtOptions): Promise<(file: string) => DecodeContext> {
  const { charset, csv, sheet, schema, stream } = options;
  if (charset !== undefined && !encodingNamed(charset)) {
    throw new Error('--charset takes a name such as utf-8, utf-16le, windows-1252 or shift_jis.');
  }
  const contentType = options.type === undefined ? undefined : contentTypeOf(options.type);
  // Checking these takes zod and a YAML parser, which most runs can do without.
  const configured =
    csv || options.xml || schema !== undefined || stream !== undefined
      ? await (await import('./configure.ts')).configure(options)
      : { settings: {} };
  let finder: Promise<FindSchema> | undefined;
  const shared: DecodeContext = {
    ...configured,
    settings: {
      ...configured.settings,
      ...(charset && { charset }),
      ...(sheet && { xlsx: { sheet } }),
    },
    findSchema: async (id) => {
      finder ??= import('./registry.ts').then(({ schemaFinder }) => schemaFinder(options));
      return (await finder)(id);
    },
    limits: LIMITS,
  };
  return (file) => {
    const named = formatOfFileName(file);
    const contentEncoding = /\.br$/i.test(file) ? 'br' : undefined;
    return {
      ...shared,
      contentType: contentType ?? (named && formats[named].types[0]),
      contentEncoding,
    };
  };
}

function contentTypeOf(type: string): string {
  const lowerCase = type.toLowerCase();
  const format = formatNames.find((name) => name === lowerCase) ?? formatOfFileName(`.${type}`);
  if (type.includes('/')) {
    // Throws for an unknown type now, and not once for each file.
    declaredFormat(type);
    return type;
  }
  if (format) return formats[format].types[0];
  throw new Error(`--type takes ${formatNames.join(', ')}, or a content type.`);
}

/** How local files are read, for `fmt` and `diff` alike. */
export function withReadingOptions(command: Command): Command {
  const collect = (value: string, earlier: readonly string[] = []): string[] => [...earlier, value];
  return command
    .option('--type <format>', `${formatNames.join(', ')}, or a content type`)
    .option('--charset <name>', 'the character set of files with no byte order mark')
    .option('--csv <setting=value>', 'a CSV setting; may be repeated', collect)
    .option('--sheet <name>', 'the sheet of a workbook')
    .option('--xml <setting=value>', 'an XML setting, such as records=/Orders/Order', collect)
    .option('--schema <file>', 'a JSON Schema that types CSV columns and XML')
    .option('--stream <source/type>', "take this stream's settings from the configuration");
}
