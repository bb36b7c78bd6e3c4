import { LRUCache } from 'lru-cache';
import type { Runtime } from '../../pipeline/runtime.ts';
import { readCursor } from './cursor.ts';
import { isAiling } from './follow/due.ts';
import { step } from './follow/step.ts';
import { targetsOf } from './target.ts';
import { type DeliveryQueues, type WakeMessage, wake } from './wake.ts';

/** Cursors are by stream, so without this each stream of a sink would wait to find it hanging. */
const slowSinks = new LRUCache<string, true>({ max: 1000, ttl: 120_000, ttlResolution: 0 });

/** Takes one step, and asks for the next by another message. */
export async function consumeWake(
  runtime: Runtime,
  queues: DeliveryQueues,
  message: WakeMessage
): Promise<void> {
  const target = targetsOf(runtime.config, message.stream).find(
    ({ sink }) => sink === message.sink
  );
  if (target === undefined) return;
  // One consumer may be all that a queue has, so a sink that fails or is slow leaves the shared one.
  const isHurried = queues.RETRIES !== undefined && !message.isAiling;
  if (isHurried) {
    const cursor = await readCursor(runtime.lake, target);
    if (slowSinks.has(target.sink) || (cursor && isAiling(cursor))) {
      await queues.RETRIES?.send({ ...message, isAiling: true });
      return;
    }
  }
  const { waitMs, isSlow } = (await step(runtime, target, isHurried)) ?? {};
  if (isSlow) slowSinks.set(target.sink, true);
  if (waitMs !== undefined) await wake(queues, target, waitMs);
}
