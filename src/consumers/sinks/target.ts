import { LakegateError } from '../../base/errors/error.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
import {
  type Delivery,
  deliveriesIn,
  type SinkSettings,
  sinkNamed,
} from '../../operations/config/settings/sinks.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';

/** One sink of one stream. It has a cursor and a job of its own. */
export interface Target {
  readonly stream: Stream;
  readonly sink: string;
}

export const folderOf = ({ stream, sink }: Target): string =>
  `system/deliveries/${stream}/${sink}/`;

export function targetsOf(config: Config, stream: Stream): (Target & Delivery)[] {
  return deliveriesIn(settingsOf(config, stream)).map((delivery) => ({ ...delivery, stream }));
}

export function sinkOf(config: Config, { sink }: Target): SinkSettings {
  const settings = sinkNamed(config, sink);
  if (settings) return settings;
  throw new LakegateError('not_configured', `No sink is named ${sink}. Define it under "sinks".`);
}
