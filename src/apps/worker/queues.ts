import { loggable } from '../../base/errors/loggable.ts';
import type { WakeMessage } from '../../consumers/sinks/wake.ts';
import { isFlush, takeMetrics } from '../../operations/metrics/consume.ts';
import { appendEach } from '../../stream/append-each.ts';
import type { HintMessage } from '../../stream/hints.ts';
import { withPatience } from './patience.ts';
import type { Services } from './services.ts';

/** With the 20 retries in wrangler.toml, a hint outlasts three hours without the lake. */
const RETRY_SECONDS = { first: 10, longest: 900 };

/** A message tells what it is, so the queues can have any names. */
export async function consume(services: Services, { messages }: MessageBatch): Promise<void> {
  const wakes = messages.filter(
    (message) => !isHints(message) && !isFlush(message)
  ) as Message<WakeMessage>[];
  await Promise.all([
    takeHints(services, messages.filter(isHints)),
    takeMetrics(services, messages.filter(isFlush)),
    ...wakes.map((message) => takeWake(services, message)),
  ]);
}

function isHints(message: Message): message is Message<HintMessage> {
  return Array.isArray((message.body as Partial<HintMessage> | null)?.hints);
}

async function takeHints({ journal }: Services, messages: Message<HintMessage>[]): Promise<void> {
  const landings = messages.flatMap(({ body: { hints, since } }) =>
    hints.map((hint) => ({ ...hint, since }))
  );
  const failures = await appendEach(journal, landings);
  for (const [stream, thrown] of failures) {
    console.log(JSON.stringify({ task: 'journal', stream, ...loggable(thrown) }));
  }
  for (const message of messages) {
    if (message.body.hints.some(({ stream }) => failures.has(stream))) retryLater(message);
  }
}

async function takeWake(services: Services, message: Message<WakeMessage>): Promise<void> {
  try {
    const { consumeWake } = await import('../../consumers/sinks/consume.ts');
    await consumeWake(withPatience(services), services.env, message.body);
  } catch (thrown) {
    console.log(JSON.stringify({ task: 'deliveries', ...loggable(thrown) }));
    retryLater(message);
  }
}

function retryLater(message: Message): void {
  const { first, longest } = RETRY_SECONDS;
  message.retry({ delaySeconds: Math.min(first * 2 ** (message.attempts - 1), longest) });
}
