import { setTimeout } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { deliveryProgress } from '../../src/consumers/sinks/progress.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { cosmosSink, type TestSink, webhookSink } from '../support/sinks.ts';
import { type Front, startFront } from '../support/sinks-front.ts';
import { idsUpTo, PATIENCE, type Rig, startRig } from './rig.ts';

let hook: TestSink;
let cosmos: TestSink;
let stuck: Front;
let rig: Rig;
let config: object;

beforeAll(async () => {
  [hook, cosmos, stuck] = await Promise.all([
    webhookSink(),
    cosmosSink(),
    startFront(() => ({ status: 204 })),
  ]);
  const retrySeconds = [0, 0, 0];
  config = {
    sinks: {
      out: { ...hook.settings, retrySeconds },
      patient: { ...hook.settings, retrySeconds: [0, 1, 2] },
      slow: { ...hook.settings, retrySeconds: [3600, 3600, 3600] },
      stuck: {
        ...hook.settings,
        url: stuck.url,
        timeoutSeconds: 30,
        retrySeconds: [3600, 3600, 3600],
      },
      plain: { ...hook.settings, url: 'PLAIN_URL', retrySeconds },
      docs: cosmos.settings,
    },
    streams: {
      'shop/*': { deliver: ['out'] },
      'shop/backoff': { deliver: ['patient'] },
      'shop/aside': { deliver: ['slow'] },
      'both/*': { deliver: ['stuck', 'out'] },
      'shop/plain': { deliver: ['plain'] },
      'shop/some': { deliver: [{ sink: 'out', kinds: ['batch.failed'], from: '2026-06-01' }] },
      'docs/*': { key: 'id', deliver: ['docs'] },
    },
  };
  // The test's own server, by an address that does not count as loopback.
  const env = {
    ...hook.env,
    ...cosmos.env,
    PLAIN_URL: hook.front.url.replace('127.0.0.1', '[::ffff:127.0.0.1]'),
  };
  rig = await startRig({ config, env });
});
afterEach(() => {
  hook.front.fault = () => undefined;
});
afterAll(() => Promise.all([rig.stop(), hook.stop(), cosmos.stop(), stuck.stop()]));

const subjects = async (stream: string) =>
  (await hook.held())
    .filter(({ data }) => data.stream === stream)
    .map(({ subject }) => subject.replace(/.*\/|\..*/g, ''))
    .sort();
const refusing =
  (word: string) =>
  ({ body }) =>
    body.includes(word) ? { status: 500 } : undefined;

test('delivers with no schedule, and a hanging sink holds up no other', async () => {
  stuck.fault = () => 'hang';
  await rig.ingest('both/first', 'a', '{}');
  await expect.poll(() => stuck.requests.length, PATIENCE).toBe(1);
  for (const stream of ['both/first', 'both/second']) {
    expect((await rig.ingest(stream, 'b', '{}')).status).toBe(201);
    await expect.poll(() => subjects(stream), PATIENCE).toContain('b');
  }
  expect(await rig.status('both/second')).toMatchObject([
    { sink: 'stuck', state: 'behind', through: 0 },
    { sink: 'out' },
  ]);
  stuck.stop();
});

test('the end of a batch wakes its sinks too', async () => {
  const answer = await rig.fetch('/files/shop/file/a.csv', { method: 'PUT', body: 'a,b\n1,2\n' });
  await expect.poll(() => subjects('shop/file'), PATIENCE).toEqual([(await answer.json()).batch]);
});

test('a sink that is always slow gets each notice once', async () => {
  hook.front.fault = () => setTimeout(2300, undefined);
  for (const id of ['a', 'b']) {
    await rig.landEach('shop/slow', [id]);
    await rig.drain('shop/slow');
  }
  expect(await subjects('shop/slow')).toEqual(['a', 'b']);
});

test('three retries back off, then comes the dead letter', async () => {
  const times: number[] = [];
  hook.front.fault = () => ({ status: times.push(Date.now()) && 500 });
  await rig.ingest('shop/backoff', 'a', '{}');
  await expect.poll(() => rig.letters('shop/backoff', 'patient'), PATIENCE).toHaveLength(1);
  expect(times).toHaveLength(4);
  for (const retry of [1, 2, 3])
    expect(times[retry] - times[retry - 1]).toBeGreaterThan((retry - 1) * 1000 - 300);
});

test('what follows a failing notice does not wait for its retries', async () => {
  hook.front.fault = refusing('poison');
  await rig.ingest('shop/aside', 'poison', '{}');
  await expect
    .poll(() => rig.status('shop/aside'), PATIENCE)
    .toMatchObject([{ state: 'retrying' }]);
  await rig.ingest('shop/aside', 'b', '{}');
  await expect.poll(() => subjects('shop/aside'), PATIENCE).toEqual(['b']);
});

test('a run of failing notices hides none behind it', async () => {
  hook.front.fault = refusing('poison');
  await rig.landEach('shop/run', [...idsUpTo(8, 'poison'), 'good', ...idsUpTo(55, 'poisonous')]);
  await rig.drain('shop/run');
  expect(await subjects('shop/run')).toEqual(['good']);
  expect(await rig.letters('shop/run')).toMatchObject([{ count: 63, attempts: 4 }]);
});

test('overlapping starts send each notice once', async () => {
  await rig.landEach('shop/overlap', idsUpTo(20));
  await Promise.all([1, 2, 3].map(() => rig.hurry('sink', 'shop/overlap out')));
  await rig.drain('shop/overlap');
  expect(await subjects('shop/overlap')).toEqual(idsUpTo(20));
});

test('kinds and from choose the notices', async () => {
  const event = (kind: string, subject: string, day: string) => ({
    kind,
    subject,
    time: `${day}T00:00:00.000Z`,
    data: {},
  });
  await rig.append('shop/some', [
    event('batch.failed', 'early', '2026-05-31'),
    event('batch.failed', 'wanted', '2026-06-01'),
    event('batch.done', 'other', '2026-06-02'),
  ]);
  await rig.drain('shop/some');
  expect(await subjects('shop/some')).toEqual(['wanted']);
});

test('a secret URL must be https, and is not repeated', async () => {
  await rig.landEach('shop/plain', ['a']);
  await rig.drain('shop/plain');
  expect(await rig.letters('shop/plain', 'plain')).toMatchObject([
    { reason: 'PLAIN_URL must use https.' },
  ]);
});

test('progress names the events that are owed, and the command clears them', async () => {
  const stream = parseStream('shop/cli');
  const progress = async () =>
    (await deliveryProgress({ lake: rig.lake, config: configSchema.parse(config) }, stream))[0];
  hook.front.fault = refusing('poison');
  for (const ids of [['a'], ['b', 'poison1', 'c']]) await rig.landEach(stream, ids);
  await rig.drain(stream);
  await rig.landEach(stream, ['poison2']);
  await rig.drain(stream);
  const { through, stateOf } = await progress();
  expect([through, stateOf(2, 0), stateOf(2, 1), stateOf(2, 2), stateOf(4, 0)]).toEqual([
    1,
    'delivered',
    'dead',
    'delivered',
    'pending',
  ]);

  const run = (...args: string[]) =>
    lakegate(['deliveries', ...args, '--url', rig.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });
  expect(await run('status', stream)).toMatchObject({
    code: 1,
    stdout: 'out  current  through segment 1 of 3  dead letters: 2\n',
  });
  const [first, second] = (await run('list', stream, '--json')).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(first.example).toBe('raw/shop/cli/poison1.ndjson');
  expect((await run('discard', stream, second.id)).code).toBe(0);
  expect((await run('resend', stream, second.id)).code).toBe(2);
  hook.front.fault = () => undefined;
  expect((await run('resend', stream)).code).toBe(0);
  await expect.poll(async () => (await progress()).through, PATIENCE).toBe(3);
  expect(await subjects(stream)).toEqual(['a', 'b', 'c', 'poison1']);
});

test('a damaged blob is a dead letter, and arrives whole once it is mended', async () => {
  await rig.land('docs/damaged', 'p', ['{"id":"a"}', '{"id":"b"}']);
  const blob = await rig.lake.read('raw/docs/damaged/p.ndjson');
  const put = async (bytes: Uint8Array) =>
    rig.lake.replace(blob.path, bytes, blob, (await rig.lake.head(blob.path)).etag);
  await put(Buffer.from('{"id":"x"}\n'));
  await rig.drain('docs/damaged');
  const letters = await rig.letters('docs/damaged', 'docs');
  expect(letters).toMatchObject([
    { example: blob.path, reason: expect.stringContaining('digest') },
  ]);
  await put(blob.bytes);
  await rig.json('POST', '/deliveries/docs/damaged/docs/dead-letters/resend', {
    ids: [letters[0].id],
  });
  await rig.drain('docs/damaged');
  expect(
    (await cosmos.held())
      .filter(({ stream }) => stream === 'docs/damaged')
      .map(({ key }) => key)
      .sort()
  ).toEqual(['a', 'b']);
});

test("reading records takes the stream's read right, and a sink of records", async () => {
  await rig.ingest('docs/private', 'p', '{"id":"a"}');
  const statusFor = async (streams: string[], right: string, path = '/records/docs/private/a') =>
    (
      await rig.fetch(
        path,
        await createKey(rig, streams, [right]).then(({ headers }) => ({ headers }))
      )
    ).status;
  await expect
    .poll(async () => (await rig.fetch('/records/docs/private/a')).status, PATIENCE)
    .toBe(200);
  expect(await statusFor(['docs/private'], 'read')).toBe(200);
  expect(await statusFor(['docs/private'], 'write')).toBe(403);
  expect(await statusFor(['docs/other'], 'read')).toBe(403);
  expect(await statusFor(['docs/other'], 'read', '/records/docs/other/a')).toBe(404);
  expect((await rig.json('GET', '/records/both/first')).body.code).toBe('no_record_sink');
});
