import { expect, onTestFinished, test } from 'vitest';
import { follow } from '../../src/consumers/sinks/follow/step.ts';
import { listLetters, markForResending } from '../../src/consumers/sinks/letters.ts';
import { storeOf } from '../../src/consumers/sinks/records/access.ts';
import { everyItem } from '../../src/lake/pages.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { erase, reconcile } from '../retention/support.ts';
import { runtimeOn, STREAM } from '../support/batches.ts';
import { goesOn, stepOf } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { landSegment, numberedEvents } from '../support/segments.ts';
import { cosmosSink, tableSink, webhookSink } from '../support/sinks.ts';

const OUT = { stream: STREAM, sink: 'out' };

async function delivering(start, settings = {}) {
  const sink = await start();
  onTestFinished(() => sink.stop());
  const config = configSchema.parse({
    sinks: { out: { ...sink.settings, retrySeconds: [0, 0, 0], timeoutSeconds: 30 } },
    streams: { [STREAM]: { deliver: ['out'], ...settings } },
  });
  const runtime = { ...runtimeOn(memoryLake()), config, secret: (name) => sink.env[name] };
  const deliver = async () => {
    while (goesOn(await stepOf(follow, runtime, STREAM, 'out')));
  };
  const rows = async () => {
    const store = await storeOf(runtime, STREAM);
    const all = {};
    for await (const row of everyItem((cursor) => store.page(cursor, 1000)))
      all[row.key] = row.json;
    return all;
  };
  return { sink, runtime, deliver, rows };
}

test('an event with no key goes by its id, and a later landing of the id replaces it', async () => {
  const { runtime, deliver, rows } = await delivering(cosmosSink);
  const events = numberedEvents(1100);
  await landSegment(runtime, 1, [{ events }]);
  await landSegment(runtime, 2, [{ events: { e7: '"again"' } }]);
  await deliver();
  expect(await rows()).toEqual({ ...events, e7: '"again"' });
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test('a segment is one notice with its count, and an empty one is none', async () => {
  const { sink, runtime, deliver } = await delivering(webhookSink);
  const { path, id, digest } = await landSegment(runtime, 1, [{ events: numberedEvents(3) }]);
  await landSegment(runtime, 2, []);
  await deliver();
  expect((await sink.held()).map(({ type, data }) => [type, data])).toEqual([
    ['lakegate.payload.landed', { stream: STREAM, id, path, digest, events: 3 }],
  ]);
  expect((await reconcile(runtime)).notYetDue.deliveries).toBe(0);
});

test('a dead letter sends its own events again, but not one that was erased', async () => {
  const { runtime, deliver, rows } = await delivering(cosmosSink, { key: 'k' });
  const events = { a: '{"j":"a"}', b: '{"j":"b","k":"kept"}', c: '{"j":"c"}' };
  const { path } = await landSegment(runtime, 1, [{ events }]);
  await deliver();
  const [letter] = (await listLetters(runtime.lake, OUT, {})).items;
  expect(letter).toMatchObject({ count: 2, example: `${path}#0` });
  await erase(runtime, 'a');
  runtime.config = { ...runtime.config, streams: { [STREAM]: { deliver: ['out'], key: 'j' } } };
  await markForResending(runtime.lake, OUT, [letter.id]);
  await deliver();
  expect(await rows()).toEqual({ b: events.b, c: events.c });
});

test.each([
  ['Table Storage', tableSink],
  ['Cosmos DB', cosmosSink],
])('an event is erased from %s under any key, with no segment or table', async (_, start) => {
  const { runtime, deliver, rows } = await delivering(start, { key: 'k' });
  const events = { a: '{"k":"b"}', b: '{"k":"a"}', old: '{"k":"c"}', new: '{"k":"c","v":2}' };
  const { path } = await landSegment(runtime, 1, [{ events }]);
  await deliver();
  await runtime.lake.remove(path);
  expect((await erase(runtime, 'a')).sinkRecords).toBe(1);
  expect((await erase(runtime, 'old')).sinkRecords).toBe(0);
  expect(await rows()).toEqual({ a: events.b, c: events.new });
});
