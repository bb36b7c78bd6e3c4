import { LakegateError } from '../../../base/errors/error.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Config, StreamSettings } from '../../../operations/config/schema.ts';
import {
  type Delivery,
  type SettingsOf,
  takesRecords,
} from '../../../operations/config/settings/sinks.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { keyFields } from '../../../pipeline/key.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import { Link } from '../link.ts';
import type { Access } from '../secrets.ts';
import { sinkOf, type Target, targetsOf } from '../target.ts';
import type { RecordStore } from './store.ts';

export function recordTargetsOf(config: Config, stream: Stream): (Target & Delivery)[] {
  return targetsOf(config, stream).filter((target) => takesRecords(sinkOf(config, target)));
}

/** The named sink of the stream's records, or else its first. */
export function storeOf(
  { config, secret }: Pick<Pipeline, 'config' | 'secret'>,
  stream: Stream,
  name?: string
): Promise<RecordStore> {
  const target = recordTargetsOf(config, stream).find(({ sink }) => sink === (name ?? sink));
  if (target === undefined) {
    const what = name ?? 'a table or cosmos sink';
    throw new LakegateError('no_record_sink', `${stream} does not deliver records to ${what}.`);
  }
  const sink = sinkOf(config, target) as SettingsOf<'table' | 'cosmos'>;
  return openStore(sink, stream, { secret, link: new Link(sink) }, settingsOf(config, stream));
}

export async function openStore(
  settings: SettingsOf<'table' | 'cosmos'>,
  stream: Stream,
  access: Access,
  own: Pick<StreamSettings, 'key'> = {}
): Promise<RecordStore> {
  return settings.type === 'table'
    ? new (await import('./table.ts')).TableStore(settings, stream, access)
    : (await import('./cosmos.ts')).CosmosStore.open(settings, stream, keyFields(own), access);
}
