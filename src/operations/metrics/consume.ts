import { loggable } from '../../base/errors/loggable.ts';
import { withMemory } from '../../base/memory.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import type { Flush } from './meter.ts';

/** The failures of an outage are the counts most wanted, so the retries are spread wide. */
const RETRY_SECONDS = [30, 300, 3600];

export function isFlush(message: Message): message is Message<Flush> {
  return (message.body as Partial<Flush> | null)?.kind === 'metrics';
}

export async function takeMetrics(
  { lake }: Pick<Runtime, 'lake'>,
  messages: readonly Message<Flush>[]
): Promise<void> {
  if (messages.length === 0) return;
  try {
    const { storeFlushes } = await import('./store.ts');
    const flushes = messages.map(({ body }) => body);
    await withMemory(() => storeFlushes(lake, flushes));
  } catch (thrown) {
    console.log(JSON.stringify({ task: 'metrics', ...loggable(thrown) }));
    for (const message of messages) {
      message.retry({ delaySeconds: RETRY_SECONDS[message.attempts - 1] ?? 3600 });
    }
  }
}
