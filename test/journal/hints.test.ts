import { expect, it, vi } from 'vitest';
import { consume } from '../../src/apps/worker/queues.ts';
import { LakegateError } from '../../src/base/errors/error.ts';
import { pause } from '../../src/base/time.ts';
import { MAX_ID_BYTES, rawPath } from '../../src/lake/paths.ts';
import { Hints } from '../../src/stream/hints.ts';
import { deployment, range } from '../platform/deployment.ts';
import { simulated, simulateTime } from '../platform/simulation.ts';
import { eventsIn } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';

function hint(stream: string, id: string) {
  const facts = { id, digest: `sha256:${'0'.repeat(64)}`, received: new Date().toISOString() };
  return { stream, event: { kind: 'payload.landed', path: rawPath(stream, id, 'json'), ...facts } };
}

const message = (hints: object[], attempts = 1) => ({
  body: { since: Date.now(), hints },
  attempts,
  retry: vi.fn(),
});

const idsIn = async (lake, stream) => (await eventsIn(lake, stream)).map(({ id }) => id);

it.each(['a', '"'.repeat(MAX_ID_BYTES), '語'.repeat(MAX_ID_BYTES / 3)])(
  'keeps each message within what a queue takes (%#)',
  async (id) => {
    simulateTime();
    const sent = [];
    const hints = new Hints(async (each) => sent.push(each));
    const longest = hint(`${'s'.repeat(64)}/${'t'.repeat(128)}`, id);
    await simulated(Promise.all(range(500).map(() => hints.add(longest, new Date()))));
    expect(sent.flatMap((each) => each.hints)).toHaveLength(500);
    for (const each of sent) expect(Buffer.byteLength(JSON.stringify(each))).toBeLessThan(127_900);
  }
);

it('sends a message again when the queue is throttled for a second', async () => {
  simulateTime();
  const times = [];
  const hints = new Hints(async () => {
    if (times.push(Date.now()) < 3) throw new Error('Too Many Requests');
  });
  await simulated(hints.add(hint('a/b', '1'), new Date()));
  expect(times[2] - times[0]).toBeGreaterThan(1000);
});

it('retries only the messages of a stream that fails, ever more slowly', async () => {
  const lake = memoryLake(undefined, async (path) => {
    if (path.includes('bad/')) throw new LakegateError('lake_unavailable', 'Down.');
  });
  const { invoke } = deployment({}, lake);
  const messages = [1, 3, 20].map((attempts) => message([hint('bad/b', '1')], attempts));
  messages.push(message([hint('a/b', '1')]));
  await invoke((services) => consume(services, { messages }));
  const delays = messages.map(({ retry }) => retry.mock.calls[0]?.[0].delaySeconds);
  expect(delays).toEqual([10, 40, 900, undefined]);
  expect(await idsIn(lake, 'a/b')).toEqual(['1']);
});

it('keeps up with 1,000 events a second in one stream, from consumers that race', async () => {
  const { lake, isolate, failures } = deployment();
  const idle = [];
  const takeBatch = async (batch: number) => {
    const invoke = idle.pop() ?? isolate();
    const messages = [message(range(200).map((n) => hint('a/b', `${batch}-${n}`)))];
    const spent = await invoke((services) => consume(services, { messages }));
    idle.push(invoke);
    return spent.seconds;
  };
  // In bursts of five, and for longer than the minute that each append looks back over.
  const arriving = range(350).map((n) => pause(1000 * Math.floor(n / 5)).then(() => takeBatch(n)));
  expect(Math.max(...(await simulated(Promise.all(arriving))))).toBeLessThan(2);
  expect(failures()).toEqual([]);
  expect(await idsIn(lake, 'a/b')).toHaveLength(70_000);
});
