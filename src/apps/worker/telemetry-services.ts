import { type Flush, Meter } from '../../operations/metrics/meter.ts';
import { type Telemetry, telemetryOf } from '../../operations/tracing/telemetry.ts';
import type { Env } from './env.ts';
import { sendToJob } from './jobs.ts';

export interface TelemetryServices {
  readonly meter: Meter;
  readonly telemetry: Telemetry | undefined;
}

/** The flushes of so long go to the lake in one write. */
const STORE_AFTER_MS = 5000;

export function telemetryServices(env: Env): TelemetryServices {
  const telemetry = telemetryOf(env);
  // In this order, since a flush that the job refuses comes again and a collector would add it twice.
  const send = async (flush: Flush): Promise<void> => {
    await sendToJob(env, { kind: 'metrics', id: '' }, flush, Date.now() + STORE_AFTER_MS);
    await telemetry?.exportMetrics(flush);
  };
  return { telemetry, meter: new Meter(send) };
}
