import { hasCode, LakegateError } from '../base/errors/error.ts';
import type { FormatName } from './decoded.ts';

interface Names {
  /** The first is the one to recommend. */
  readonly types: readonly [string, ...string[]];
  readonly extensions: readonly string[];
}

export const formats: Readonly<Record<FormatName, Names>> = {
  json: {
    types: ['application/json', 'text/json', 'application/x-json', 'text/x-json'],
    extensions: ['json', 'geojson', 'jsonld'],
  },
  json5: {
    types: ['application/json5', 'application/jsonc', 'text/json5', 'text/jsonc'],
    extensions: ['json5', 'jsonc'],
  },
  yaml: {
    types: [
      'application/yaml',
      'application/x-yaml',
      'text/yaml',
      'text/x-yaml',
      'text/yml',
      'application/yml',
    ],
    extensions: ['yaml', 'yml'],
  },
  ndjson: {
    types: [
      'application/x-ndjson',
      'application/ndjson',
      'application/jsonl',
      'application/x-jsonl',
      'application/jsonlines',
      'application/x-jsonlines',
      'application/json-lines',
      'application/x-ldjson',
      // Spring's name for it, which the suffix would make one document.
      'application/stream+json',
      'text/jsonl',
    ],
    extensions: ['ndjson', 'jsonl'],
  },
  csv: {
    types: [
      'text/csv',
      'application/csv',
      'text/x-csv',
      'application/x-csv',
      'text/comma-separated-values',
    ],
    extensions: ['csv'],
  },
  tsv: { types: ['text/tab-separated-values', 'text/tsv'], extensions: ['tsv', 'tab'] },
  xlsx: {
    types: [
      'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
      'application/vnd.ms-excel.sheet.macroenabled.12',
    ],
    extensions: ['xlsx', 'xlsm'],
  },
  avro: {
    types: ['application/avro', 'application/x-avro', 'application/vnd.apache.avro', 'avro/binary'],
    extensions: ['avro'],
  },
  confluent: { types: ['application/vnd.confluent.wire'], extensions: [] },
  xml: { types: ['application/xml', 'text/xml'], extensions: ['xml'] },
  parquet: {
    types: ['application/vnd.apache.parquet', 'application/parquet', 'application/x-parquet'],
    extensions: ['parquet', 'parq'],
  },
};

export const formatNames = Object.keys(formats) as [FormatName, ...FormatName[]];

const formatOfType = new Map(
  formatNames.flatMap((format) => formats[format].types.map((type) => [type, format] as const))
);

const SUFFIX = /\+(json|json5|yaml|csv|ndjson|avro|xml)$/;
const CHARSET = /;\s*charset\s*=\s*["']?([^\s;,"']+)/;

/** What clients send when they do not know or do not say. Windows calls a CSV file an Excel file. */
const SAYS_NOTHING =
  /^(|\*\/\*|text\/plain|(application|binary)\/octet-stream|application\/(x-www-form-urlencoded|vnd\.ms-excel|(x-)?(gzip|zip|zstd|zip-compressed)))$/;

/** A format that a stream's setting may narrow down, because senders use its type for the others. */
const relatives: Partial<Record<FormatName, readonly FormatName[]>> = {
  json: ['ndjson', 'json5'],
  csv: ['tsv'],
  avro: ['confluent'],
};

/** The format that the request or the stream declares, or `undefined` to detect it. */
export function declaredFormat(contentType = '', setting?: FormatName): FormatName | undefined {
  let format = formatOfType.get(contentType);
  if (!format) {
    const end = contentType.indexOf(';');
    const type = (end < 0 ? contentType : contentType.slice(0, end)).trim().toLowerCase();
    format = formatOfType.get(type) ?? (SUFFIX.exec(type)?.[1] as FormatName | undefined);
    if (!format && !setting && !SAYS_NOTHING.test(type)) throw unsupportedType(type);
  }
  return !format || (setting && relatives[format]?.includes(setting)) ? setting : format;
}

/** The same for a file. Tools guess its type from its name, so an unknown one says nothing. */
export function declaredFileFormat(
  contentType?: string,
  setting?: FormatName
): FormatName | undefined {
  try {
    return declaredFormat(contentType, setting);
  } catch (error) {
    if (hasCode(error, 'unsupported_media_type')) return undefined;
    throw error;
  }
}

export function declaredCharset(contentType = ''): string | undefined {
  if (!contentType.includes(';')) return undefined;
  const charset = CHARSET.exec(contentType.toLowerCase())?.[1];
  // `file --mime` says this of anything compressed.
  return charset === 'binary' ? undefined : charset;
}

/** The format that a name such as `orders.csv.gz` suggests. */
export function formatOfFileName(name: string): FormatName | undefined {
  const extension =
    /\.(\w+)(?:\.(?:gz|gzip|zst|zstd|zip|br|deflate))*$/.exec(name.slice(-64).toLowerCase())?.[1] ??
    '';
  return formatNames.find((format) => formats[format].extensions.includes(extension));
}

export const acceptedTypes = formatNames.map((format) => formats[format].types[0]);

function unsupportedType(type: string): LakegateError {
  const remedy = type.startsWith('multipart/')
    ? "Send the file as the whole body, as curl's --data-binary does, with one of"
    : 'Send one of';
  return new LakegateError(
    'unsupported_media_type',
    `The Content-Type is not one that Lakegate reads. ${remedy} ${acceptedTypes.join(', ')}.`,
    { details: { accepted: acceptedTypes } }
  );
}
