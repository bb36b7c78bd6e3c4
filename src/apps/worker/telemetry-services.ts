import { type Flush, Meter } from '../../operations/metrics/meter.ts';
import { type Telemetry, telemetryOf } from '../../operations/tracing/telemetry.ts';
import type { Env } from './env.ts';

export interface TelemetryServices {
  readonly meter: Meter | undefined;
  readonly telemetry: Telemetry | undefined;
}

/** With neither the EVENTS queue nor a collector, nothing is counted. */
export function telemetryServices(env: Env): TelemetryServices {
  const telemetry = telemetryOf(env);
  // In this order, since a flush that the queue refuses comes again and a collector would add it twice.
  const send = async (flush: Flush): Promise<void> => {
    await env.EVENTS?.send(flush);
    await telemetry?.exportMetrics(flush);
  };
  return { telemetry, meter: (env.EVENTS || telemetry) && new Meter(send) };
}
