import { loggable } from '../../base/errors/loggable.ts';
import type { Background } from '../../base/invocation.ts';
import { pause } from '../../base/time.ts';
import type { Secrets } from '../../lake/credentials/secrets.ts';
import type { Flush } from '../metrics/meter.ts';
import type { Parent } from './context.ts';
import type { Log, Span } from './otlp.ts';
import { type OtlpSettings, otlpSettings } from './settings.ts';

const GATHER_MS = 2000;
/** Bounds what an isolate holds and sends, whatever its callers ask to have sampled. */
const MAX_SPANS = 512;

export interface Served {
  readonly parent: Parent | undefined;
  /** A stranger's wish to be sampled is not followed, or anyone could run up the collector's bill. */
  readonly isKnown: boolean;
  readonly started: number;
  readonly ended: number;
  /** Gets the ids of a span that is exported. */
  readonly log: Log;
}

/** Undefined when export is off. A wrong setting turns it off too, and stops no payload. */
export function telemetryOf(env: Secrets): Telemetry | undefined {
  try {
    const settings = otlpSettings(env);
    return settings && new Telemetry(settings);
  } catch (thrown) {
    console.log(JSON.stringify({ task: 'otlp', ...loggable(thrown) }));
    return undefined;
  }
}

/** Samples requests, and exports them and the metrics in the background. */
export class Telemetry {
  #spans: Span[] = [];
  #due = 0;

  constructor(private readonly settings: OtlpSettings) {}

  record({ parent, isKnown, started, ended, log }: Served, background: Background): void {
    if (!this.settings.traces || parent?.isSampled === false) return;
    if (!(parent && isKnown) && Math.random() >= this.settings.share) return;
    // By time, because the request that was to send the batch may have been cancelled.
    if (ended >= this.#due || this.#spans.length === 0) {
      this.#due = ended + GATHER_MS;
      background(pause(GATHER_MS).then(() => this.#exportSpans()));
    }
    if (this.#spans.length === MAX_SPANS) return;
    const ids = { traceId: parent?.traceId ?? randomHex(16), spanId: randomHex(8) };
    Object.assign(log, ids);
    this.#spans.push({ ...ids, parentSpanId: parent?.spanId, started, ended, log });
  }

  async exportMetrics(flush: Flush): Promise<void> {
    if (this.settings.metrics)
      await (await import('./otlp.ts')).exportMetrics(this.settings, flush);
  }

  async #exportSpans(): Promise<void> {
    const spans = this.#spans.splice(0);
    if (spans.length > 0) await (await import('./otlp.ts')).exportSpans(this.settings, spans);
  }
}

function randomHex(bytes: number): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(bytes))).toString('hex');
}
