import { loggable } from '../../base/errors/loggable.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
import { type Target, targetsOf } from './target.ts';

/** Asks for a sink's next step. It is a hint: the cursor knows what is due. */
export interface WakeMessage extends Target {
  /** Set in the queue of sinks that fail or are slow. */
  readonly isAiling?: boolean;
}

export interface DeliveryQueues {
  readonly DELIVERIES?: Queue<WakeMessage>;
  readonly RETRIES?: Queue<WakeMessage>;
}

/** Never fails, since the schedule makes up for a message that is lost. */
export async function wake(
  { DELIVERIES }: DeliveryQueues,
  { stream, sink }: Target,
  waitMs = 0
): Promise<void> {
  try {
    await DELIVERIES?.send({ stream, sink }, { delaySeconds: Math.ceil(waitMs / 1000) });
  } catch (thrown) {
    logFault({ stream, sink }, thrown);
  }
}

/** To be called after an append to the stream's journal. */
export async function wakeSinks(
  queues: DeliveryQueues,
  config: Config,
  stream: Stream
): Promise<void> {
  await Promise.all(targetsOf(config, stream).map((target) => wake(queues, target)));
}

export function logFault({ stream, sink }: Target, thrown: unknown): void {
  console.log(JSON.stringify({ task: 'deliveries', stream, sink, ...loggable(thrown) }));
}
