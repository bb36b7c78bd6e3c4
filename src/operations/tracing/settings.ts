import { LakegateError } from '../../base/errors/error.ts';
import { optionalSecret, type Secrets } from '../../lake/credentials/secrets.ts';

const DEFAULT_SHARE = 0.1;

export interface OtlpSettings {
  /** With no slash at the end. */
  readonly endpoint: string;
  readonly headers: Headers;
  readonly service: string;
  /** Of the requests that bring no sampling decision. */
  readonly share: number;
  readonly traces: boolean;
  readonly metrics: boolean;
}

/** OpenTelemetry's own variables. Undefined when export is off. No error quotes a value. */
export function otlpSettings(env: Secrets): OtlpSettings | undefined {
  const read = (name: string): string | undefined => optionalSecret(env, `OTEL_${name}`);
  const endpoint = read('EXPORTER_OTLP_ENDPOINT');
  if (endpoint === undefined) return undefined;
  if (!/^https?:\/\/[^@?#]+$/i.test(endpoint) || !URL.canParse(endpoint)) {
    throw refusal('EXPORTER_OTLP_ENDPOINT', 'https://host:4318, with no user, password or query');
  }
  // wrangler.toml may hold it as a number.
  const share = Number(env.OTEL_TRACES_SAMPLER_ARG ?? DEFAULT_SHARE);
  if (!(share >= 0 && share <= 1)) throw refusal('TRACES_SAMPLER_ARG', 'a number from 0 to 1');
  return {
    endpoint: endpoint.replace(/\/+$/, ''),
    headers: headersOf(read('EXPORTER_OTLP_HEADERS') ?? ''),
    service: read('SERVICE_NAME') ?? 'lakegate',
    share,
    traces: read('TRACES_EXPORTER') !== 'none',
    metrics: read('METRICS_EXPORTER') !== 'none',
  };
}

function headersOf(list: string): Headers {
  const headers = new Headers();
  try {
    for (const pair of list.split(',').filter((each) => each.trim() !== '')) {
      const [, name = '', value = ''] = /^(.*?)=(.*)$/.exec(pair) ?? [];
      headers.set(name.trim(), decodeURIComponent(value.trim()));
    }
  } catch {
    throw refusal('EXPORTER_OTLP_HEADERS', 'name=value,name=value, with percent-encoded values');
  }
  headers.set('content-type', 'application/json');
  return headers;
}

function refusal(name: string, form: string): LakegateError {
  return new LakegateError('not_configured', `Write OTEL_${name} as ${form}.`);
}
