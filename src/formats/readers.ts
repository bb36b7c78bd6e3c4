import { MAX_OUTPUT_BYTES } from '../canonical/limits.ts';
import type { MemoryContext } from './binary/transcode.ts';
import type { CsvOptions } from './csv/plan/plan.ts';
import type { Decoded, FormatName } from './decoded.ts';
import { lazy } from './lazy.ts';
import type { DecodeContext, Payload } from './payload.ts';
import { decodeText } from './text.ts';
import { ROOMY_YAML_LIMITS, WORKER_YAML_LIMITS } from './yaml/limits.ts';

type Reader = (payload: Payload, context: DecodeContext) => Promise<Decoded>;

const json5 = lazy(() => import('./json5/index.ts'));
const yaml = lazy(() => import('./yaml/index.ts'));
const csv = lazy(() => import('./csv/index.ts'));
const xlsx = lazy(() => import('./xlsx/index.ts'));
const avro = lazy(() => import('./avro/container.ts'));
const confluent = lazy(() => import('./confluent.ts'));
const xml = lazy(() => import('./xml/index.ts'));
const parquet = lazy(() => import('./parquet/index.ts'));

/** The formats that need more than the kernel. Each is loaded when it is first sent. */
export const readers: Record<Exclude<FormatName, 'json' | 'ndjson'>, Reader> = {
  json5: async (payload) => (await json5()).decodeJson5(payload),
  yaml: readYaml,
  xml: async (payload, context) => (await xml()).decodeXml(payload, context),
  parquet: async (payload) => (await parquet()).decodeParquet(payload),
  csv: (payload, context) => readCsv(payload, context, 'csv'),
  tsv: (payload, context) => readCsv(payload, context, 'tsv'),
  xlsx: async (payload, context) => {
    await (await xlsx()).convertToText(payload, context.settings.xlsx?.sheet);
    return readCsv(payload, context, 'xlsx');
  },
  avro: async (payload, context) =>
    (await avro()).decodeAvroContainer(payload.bytes, contextFor(payload, context)),
  confluent: async (payload, context) =>
    (await confluent()).decodeConfluent(payload.bytes, contextFor(payload, context)),
};

async function readYaml(payload: Payload, context: DecodeContext): Promise<Decoded> {
  const { decodeYaml, yamlWorkingBytes } = await yaml();
  const text = await textOf(payload);
  const limits = payload.limits.isOutsideWorker ? ROOMY_YAML_LIMITS : WORKER_YAML_LIMITS;
  // A longer text is refused at once, and should hear that and not that memory is short.
  if (text.length <= limits.length) {
    await payload.reserve(payload.bytes.length + yamlWorkingBytes(text.length));
  }
  return decodeYaml(text, limits, context.allowsLeadingZeros);
}

async function readCsv(
  payload: Payload,
  context: DecodeContext,
  format: CsvOptions['format']
): Promise<Decoded> {
  const { decodeCsv, csvOutputLimit, csvWorkingBytes } = await csv();
  await payload.reserve(payload.bytes.length + csvWorkingBytes(payload.bytes.length));
  return decodeCsv(payload.bytes, {
    maxOutputBytes: payload.limits.isOutsideWorker
      ? MAX_OUTPUT_BYTES
      : csvOutputLimit(payload.bytes.length, payload.heldBeside + (context.laterBytes ?? 0)),
    ...csvOptionsOf(format, context),
  });
}

export function csvOptionsOf(
  format: CsvOptions['format'],
  { settings, schema, mapColumns }: Pick<DecodeContext, 'settings' | 'schema' | 'mapColumns'>
): CsvOptions {
  return { format, settings: settings.csv, ...(mapColumns?.(schema) ?? { schema }) };
}

async function textOf(payload: Payload): Promise<string> {
  await payload.reserve(payload.bytes.length * 3);
  return decodeText(payload.bytes, 'utf-8');
}

/** A reader counts only its own input, and the body as sent is held too. */
function contextFor(payload: Payload, context: DecodeContext): DecodeContext & MemoryContext {
  return payload.isAsSent ? context : { ...context, heldBytes: payload.heldBeside };
}
