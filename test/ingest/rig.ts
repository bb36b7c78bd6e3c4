import { LakegateError } from '../../src/base/errors/error.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { ingest } from '../../src/pipeline/pipeline.ts';
import { journalOn } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';

export const JSON_TYPE = 'application/json';
export const YAML = 'application/yaml';
export const NDJSON = 'application/x-ndjson';
export const CSV = 'text/csv';

export const ENV = { PII: 'the first secret', NEXT: 'the second secret' };
export const scope = { background: () => {} };

export interface Deployment {
  settings?: object;
  env?: Record<string, string>;
  /** A contract that refuses whatever holds `refuses`. */
  contract?: { schema?: object; refuses?: string };
}

export const sensitive = (fields: object, secret = 'PII') => ({
  settings: { sensitive: { secret, ...fields } },
});

/** One deployment of the pipeline, for the stream `shop/orders`. */
export function deploy(
  lake = memoryLake(),
  { settings = {}, env = ENV, contract }: Deployment = {}
) {
  const violationsIn = (text: string) =>
    contract?.refuses && text.includes(contract.refuses)
      ? [{ pointer: '', keyword: 'not', message: 'is refused' }]
      : [];
  const checker = contract && {
    ...{ version: '1', mode: 'enforce', schema: contract.schema ?? {} },
    checkDocument: async (json) => violationsIn(Buffer.from(json).toString()),
    checkRecords: async (ndjson) =>
      Buffer.from(ndjson)
        .toString()
        .split('\n')
        .map((line, index) => ({ index, violations: violationsIn(line) }))
        .filter(({ violations }) => violations.length > 0),
  };
  const pipeline = {
    config: configSchema.parse({ streams: { 'shop/orders': settings } }),
    lake,
    journal: journalOn(lake),
    env,
    now: () => new Date(),
    secret: (name: string) => env[name],
    contracts: {
      of: async (_stream, _settings, { pinned }) => {
        if (pinned && !checker) throw new LakegateError('unknown_contract_version', 'It is gone.');
        return checker;
      },
    },
  };
  /** The receipt, or the refusal's code as its status. */
  const send = (contentType: string, text: string, id = 'one', more = {}) => {
    const body = Buffer.from(text);
    const submission = { stream: 'shop/orders', id, sender: 'test', body, contentType, ...more };
    return ingest(pipeline, submission, scope).catch((error) => {
      if (!(error instanceof LakegateError)) throw error;
      return { status: error.code, message: error.message, ...error.details };
    });
  };
  return { pipeline, send };
}

/** Takes out of a lake what the first release did not write. */
export function asFirstRelease(lake: ReturnType<typeof memoryLake>) {
  for (const { metadata } of lake.blobs.values()) {
    for (const name of ['sent_key', 'sent_bytes', 'sent_value', 'tags']) delete metadata[name];
  }
}

export const pathsUnder = (lake: ReturnType<typeof memoryLake>, prefix: string) =>
  [...lake.blobs.keys()].filter((path) => path.startsWith(prefix));

export const everythingIn = (lake: ReturnType<typeof memoryLake>) =>
  [...lake.blobs.values()]
    .map(({ path, metadata, bytes }) => path + JSON.stringify(metadata) + Buffer.from(bytes))
    .join('\n');
