import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { pathsIn, textIn } from '../support/lake.ts';
import {
  cosmosSink,
  serviceBusSink,
  storageQueueSink,
  type TestSink,
  tableSink,
  webhookSink,
} from '../support/sinks.ts';
import { recordContract } from './record-contract.ts';
import { idsUpTo, PATIENCE, type Rig, startRig } from './rig.ts';

describe.each([
  { name: 'webhook', start: webhookSink, takes: 'notices' },
  { name: 'service-bus', start: serviceBusSink, takes: 'notices' },
  { name: 'storage-queue', start: storageQueueSink, takes: 'notices' },
  { name: 'table', start: tableSink, takes: 'records' },
  { name: 'cosmos', start: cosmosSink, takes: 'records' },
])('$name', ({ start, takes }) => {
  let sink: TestSink;
  let rig: Rig;

  beforeAll(async () => {
    sink = await start();
    const out = { ...sink.settings, retrySeconds: [0, 0, 0], timeoutSeconds: 30 };
    const config = {
      sinks: { out, hasty: { ...out, timeoutSeconds: 1 } },
      streams: {
        'shop/*': { key: 'id', supersede: 'same-name', deliver: ['out'] },
        'shop/ranked*': { newestBy: 'at' },
        'shop/hanging': { deliver: ['hasty'] },
        'keyless/*': { supersede: 'same-name', deliver: ['out'] },
      },
    };
    rig = await startRig({ config, env: sink.env }, { needsBlobs: takes === 'records' });
  });
  afterEach(() => {
    sink.front.fault = () => undefined;
    sink.front.requests.length = 0;
  });
  afterAll(() => Promise.all([rig?.stop(), sink?.stop()]));

  const heldOf = async (stream: string) =>
    (await sink.held()).filter((each) => (each.data ?? each).stream === stream);
  const arrived = async (stream: string) =>
    (await heldOf(stream)).map((each) => each.key ?? each.data.id).sort();
  const isWrite = ({ method, headers }) =>
    method === 'POST' && !/query/.test(headers['content-type']);

  test('delivers what was ingested, once', async () => {
    await rig.ingest('shop/first', 'a', '{"id":"a"}');
    await rig.ingest('shop/first', 'é/1', 'id: é/1\n', {
      'content-type': 'application/yaml',
      'x-request-id': 'b',
    });
    await expect.poll(() => arrived('shop/first'), PATIENCE).toHaveLength(2);
    await rig.drain('shop/first');
    expect(await arrived('shop/first')).toEqual(takes === 'records' ? ['a', 'é/1'] : ['a', 'b']);
    const [{ newest }] = await rig.status('shop/first');
    expect(await rig.status('shop/first')).toEqual([
      { sink: 'out', state: 'current', through: newest, newest, deadLetters: 0 },
    ]);
  });

  test('a backlog longer than a step arrives whole', async () => {
    await rig.landEach('shop/many', idsUpTo(210));
    await rig.drain('shop/many');
    expect(await arrived('shop/many')).toEqual(idsUpTo(210));
  });

  test('the third retry still delivers', async () => {
    await rig.landEach('shop/flaky', ['a']);
    sink.front.fault = () => ({ status: 500 });
    for (let tries = 0; tries < 3; tries++) await rig.step('shop/flaky');
    expect(await rig.status('shop/flaky')).toMatchObject([
      { state: 'retrying', through: 0, reason: 'The sink answered 500.' },
    ]);
    sink.front.fault = () => undefined;
    await rig.drain('shop/flaky');
    expect([await arrived('shop/flaky'), await rig.letters('shop/flaky')]).toEqual([['a'], []]);
  });

  test('an outage costs four tries and one dead letter, which can be sent again', async () => {
    await rig.landEach('shop/outage', idsUpTo(30));
    await rig.landEach('shop/outage', idsUpTo(180, 'z'));
    sink.front.fault = ({ url, headers }) => ({
      status: 403,
      body: `${url} ${headers.authorization}`,
    });
    for (let tries = 0; tries < 4; tries++) await rig.step('shop/outage');
    expect(sink.front.requests.length).toBeLessThanOrEqual(4 * 7);
    expect(await rig.letters('shop/outage')).toMatchObject([
      { attempts: 4, count: 200, backlog: { firstSegment: 2, lastSegment: 2 } },
    ]);
    const stored = await Promise.all(
      (await pathsIn(rig.lake, 'system/deliveries/')).map((path) => textIn(rig.lake, path))
    );
    const told = [...stored, ...rig.logs].join();
    expect(told).toContain('answered 403');
    expect(told + told.replace(/%../g, '')).not.toContain(sink.secret);

    sink.front.fault = () => undefined;
    await rig.resend('shop/outage');
    await rig.drain('shop/outage');
    expect(await arrived('shop/outage')).toEqual([...idsUpTo(30), ...idsUpTo(180, 'z')]);
    expect(await rig.status('shop/outage')).toMatchObject([{ through: 2, deadLetters: 0 }]);
  });

  test('one that the sink refuses does not take its neighbours along', async () => {
    await rig.landEach('shop/poison', [...idsUpTo(20), 'poison', ...idsUpTo(5, 'z')]);
    const decoded = (body: string) =>
      body + Buffer.from(/Text>(.*?)</.exec(body)?.[1] ?? '', 'base64');
    sink.front.fault = (seen) =>
      isWrite(seen) && /poison\.ndjson/.test(decoded(seen.body))
        ? { status: 400, body: '{}' }
        : undefined;
    await rig.drain('shop/poison');
    expect(await arrived('shop/poison')).toEqual([...idsUpTo(20), ...idsUpTo(5, 'z')]);
    expect(await rig.letters('shop/poison')).toMatchObject([
      { count: 1, example: expect.stringContaining('raw/shop/poison/poison.ndjson') },
    ]);
    sink.front.fault = () => undefined;
    await rig.resend('shop/poison');
    await rig.drain('shop/poison');
    expect(await arrived('shop/poison')).toEqual([...idsUpTo(20), 'poison', ...idsUpTo(5, 'z')]);
  });

  test('a lost answer gives a repeat with the same id', async () => {
    await rig.landEach('shop/lost', ['a']);
    let losses = 1;
    sink.front.fault = (seen) => (isWrite(seen) && losses-- > 0 ? 'lose-reply' : undefined);
    await rig.drain('shop/lost');
    const ids = (await heldOf('shop/lost')).map(({ id }) => id);
    expect([ids.length, new Set(ids).size]).toEqual([takes === 'records' ? 1 : 2, 1]);
  });

  test('throttling is waited out, and uses up no retry', async () => {
    await rig.landEach('shop/throttled', ['a']);
    const times: number[] = [];
    sink.front.fault = (seen) =>
      isWrite(seen) && times.push(Date.now()) <= 21
        ? { status: 429, headers: { 'x-ms-retry-after-ms': times.length === 1 ? 1000 : 1 } }
        : undefined;
    await rig.drain('shop/throttled');
    expect(times[1] - times[0]).toBeGreaterThan(700);
    expect([await arrived('shop/throttled'), await rig.letters('shop/throttled')]).toEqual([
      ['a'],
      [],
    ]);
  });

  test('a redirect is not followed', async () => {
    await rig.landEach('shop/moved', ['a']);
    sink.front.fault = () => ({
      status: 307,
      headers: { location: `${sink.front.url}/elsewhere` },
    });
    await rig.drain('shop/moved');
    expect(sink.front.requests.filter(({ url }) => url === '/elsewhere')).toEqual([]);
    expect(await rig.letters('shop/moved')).toMatchObject([
      { reason: 'The sink answered 307. Redirects are not followed.' },
    ]);
  });

  test('a sink that hangs is given up on in time', async () => {
    await rig.landEach('shop/hanging', ['a']);
    sink.front.fault = () => 'hang';
    await rig.step('shop/hanging', 'hasty');
    expect(await rig.status('shop/hanging')).toMatchObject([
      { reason: 'The sink did not answer within 1 s.' },
    ]);
    sink.front.fault = () => undefined;
    await rig.drain('shop/hanging');
  });

  if (takes === 'records') return recordContract(() => ({ rig, sink, isWrite }));

  test('every kind of notice is a CloudEvent', async () => {
    const time = '2027-01-02T03:04:05.000Z';
    const kinds = [
      'batch.done',
      'batch.failed',
      'credential.expiring',
      'delivery.missed',
      'pull.failed',
    ];
    await rig.append(
      'shop/kinds',
      kinds.map((kind) => ({ kind, subject: 's', time, data: { name: 'é<&>.csv' } }))
    );
    await rig.drain('shop/kinds');
    expect((await heldOf('shop/kinds')).sort((a, b) => a.type.localeCompare(b.type))).toEqual(
      kinds.map((kind) => ({
        specversion: '1.0',
        id: expect.stringMatching(/^[0-9a-f]{32}$/),
        source: '/streams/shop/kinds',
        type: `lakegate.${kind}`,
        subject: 's',
        time,
        datacontenttype: 'application/json',
        data: { stream: 'shop/kinds', name: 'é<&>.csv' },
      }))
    );
  });

  test('large notices stay within the size of a message', async () => {
    const event = (id: string, length: number) => ({
      kind: 'batch.done',
      subject: id,
      time: new Date().toISOString(),
      data: { id, name: 'x'.repeat(length) },
    });
    await rig.append('shop/large', [
      ...idsUpTo(8).map((id) => event(id, 45_000)),
      event('z', 300_000),
    ]);
    await rig.drain('shop/large');
    const takesAnySize = start === webhookSink;
    expect(await arrived('shop/large')).toEqual([...idsUpTo(8), ...(takesAnySize ? ['z'] : [])]);
    expect(await rig.letters('shop/large')).toMatchObject(
      takesAnySize ? [] : [{ example: 'z', attempts: 1 }]
    );
  });
});
