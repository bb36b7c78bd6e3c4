import { LakegateError } from '../../base/errors/error.ts';
import { createJson } from '../../lake/json-blob.ts';
import type { Lake } from '../../lake/lake.ts';
import { RULES } from '../../operations/config/settings/retention.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { Batch } from '../../sources/batches/batch.ts';
import { wakeRetention } from '../followers.ts';
import { blobsUnder } from './blobs.ts';

/** A duplicate has the rows of the batch that it repeats, so the two are acknowledged as one. */
const folderOf = ({ stream, id, duplicateOf }: Batch): string =>
  `system/retention/${stream}/acknowledged/${duplicateOf ?? id}/`;

export async function acknowledge(
  runtime: Runtime,
  batch: Batch,
  consumer: string,
  by: string
): Promise<void> {
  const { lake, config, now } = runtime;
  const { retention } = settingsOf(config, batch.stream);
  const named = new Set(RULES.flatMap((rule) => retention?.[rule]?.acknowledgedBy ?? []));
  if (!named.has(consumer)) {
    const names = [...named].join(', ') || 'none';
    throw new LakegateError('unknown_consumer', `The consumers of ${batch.stream}: ${names}.`);
  }
  if (batch.state !== 'done') {
    throw new LakegateError('batch_not_ready', `Batch ${batch.id} is ${batch.state}, not done.`);
  }
  await createJson(lake, folderOf(batch) + consumer, { format: 1, by, time: now().toISOString() });
  await wakeRetention(runtime, batch.stream);
}

export async function awaitedConsumers(
  lake: Lake,
  batch: Batch,
  consumers: readonly string[] = []
): Promise<string[]> {
  if (consumers.length === 0) return [];
  const paths = (await blobsUnder(lake, folderOf(batch))).map(({ path }) => path);
  return consumers.filter((consumer) => !paths.includes(folderOf(batch) + consumer));
}
