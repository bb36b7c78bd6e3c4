import { setImmediate } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { eventsIn } from '../../src/apps/cli/send/events/split.ts';
import { LakegateClient } from '../../src/index.ts';

// A stand-in that holds and fails requests. events.gateway.test.ts has the real gateway.

afterEach(() => void vi.restoreAllMocks());

const problem = (status, code, more = {}, headers = {}) =>
  Response.json({ code, detail: 'No.', ...more }, { status, headers });
const stored = ({ lines }) =>
  Response.json({ created: lines.length, duplicates: 0, rejectedCount: 0, rejected: [] });

function rig(options = {}, retries = 0) {
  const state = { requests: [], answer: stored };
  const fetch = async (url, { headers, body }) => {
    const text = String(headers['content-encoding'] ? gunzipSync(body) : Buffer.from(body));
    const request = {
      url,
      id: headers['idempotency-key'],
      body,
      lines: text.split('\n').slice(0, -1),
    };
    state.requests.push(request);
    return state.answer(request);
  };
  const client = new LakegateClient({ url: 'http://127.0.0.1', key: 'key', retries, fetch });
  return Object.assign(state, {
    client,
    sender: client.events('a/b', { delayMs: 60_000, ...options }),
  });
}

test('requests are cut by count and by bytes, and each has its own id', async () => {
  const { sender, requests } = rig({ maxEvents: 3, maxBytes: 5000, concurrency: 1 });
  for (const size of [1, 1, 1, 1, 3000, 3000, 9000, 1]) await sender.send({ a: 'x'.repeat(size) });
  expect(await sender.flush()).toEqual({ created: 8, duplicates: 0, rejectedCount: 0 });
  expect(requests.map(({ lines }) => lines.length)).toEqual([3, 2, 1, 1, 1]);
  expect(new Set(requests.map(({ id }) => id)).size).toBe(5);
  expect(requests[3].body.length).toBeLessThan(200);
});

test('a lone event goes after the delay, with no flush', async () => {
  const { sender } = rig({ delayMs: 5 });
  await sender.send({});
  await expect.poll(() => sender.counts.created).toBe(1);
});

test('send waits while the requests in flight and one more batch are full', async () => {
  const held = [];
  const state = rig({ maxEvents: 2, concurrency: 2 });
  state.answer = (request) => new Promise((resolve) => held.push(() => resolve(stored(request))));
  let taken = 0;
  for (let n = 0; n < 10; n++) state.sender.send({ n }).then(() => taken++);
  const flushed = state.sender.flush();
  await setImmediate();
  expect([taken, held.length]).toEqual([6, 2]);
  held[1]();
  await expect.poll(() => [taken, held.length]).toEqual([8, 3]);
  state.answer = stored;
  held[2]();
  await expect.poll(() => state.sender.counts.created).toBe(8);
  expect(await Promise.race([flushed, setImmediate('waiting')])).toBe('waiting');
  held[0]();
  expect((await flushed).created).toBe(10);
});

test('a request is retried unchanged, after Retry-After', async () => {
  const state = rig({}, 1);
  const timers = vi.spyOn(globalThis, 'setTimeout');
  state.answer = (request) =>
    state.requests.length === 1
      ? problem(429, 'rate_limited', {}, { 'retry-after': '0.5' })
      : stored(request);
  await state.sender.send({ a: 'x'.repeat(2000) });
  await state.sender.flush();
  expect(state.requests[1]).toEqual(state.requests[0]);
  expect(timers.mock.calls.filter(([, ms]) => ms >= 700 && ms <= 900)).toHaveLength(1);
});

test('a failure is thrown by the next send, and its events go again under their id', async () => {
  const state = rig({ maxEvents: 1 });
  state.answer = () => problem(503, 'lake_unavailable');
  await state.sender.send({ n: 1 });
  await expect.poll(() => state.requests.length).toBe(1);
  await setImmediate();
  await expect(state.sender.send({ n: 2 })).rejects.toMatchObject({ code: 'lake_unavailable' });
  await expect(state.sender.flush()).rejects.toMatchObject({ code: 'lake_unavailable' });
  state.answer = stored;
  expect((await state.sender.flush()).created).toBe(1);
  expect(state.requests).toEqual(Array(3).fill(state.requests[0]));
});

test('stop hands over what has no answer, to be sent later', async () => {
  const state = rig({ maxEvents: 2, id: 'file' });
  state.answer = () => new Promise(() => {});
  for (const n of [1, 2, 3]) await state.sender.send({ n });
  const unsent = state.sender.stop();
  await expect(state.sender.send({})).rejects.toThrow('has been stopped');
  await setImmediate();
  state.answer = stored;
  state.requests.length = 0;
  for (const request of unsent) await state.client.sendEvents('a/b', request.body, request);
  expect(state.requests).toMatchObject([
    {
      id: 'file',
      url: 'http://127.0.0.1/events/a/b?firstPosition=1',
      lines: ['{"n":1}', '{"n":2}'],
    },
    { id: 'file', url: 'http://127.0.0.1/events/a/b?firstPosition=3', lines: ['{"n":3}'] },
  ]);
});

test.each([
  ['a login page', () => new Response('<html>')],
  ['too few events', () => stored({ lines: [] })],
])('an answer with %s is no receipt', async (_, answer) => {
  const state = rig();
  state.answer = answer;
  await state.sender.send({});
  await expect(state.sender.flush()).rejects.toMatchObject({ code: 'unexpected_answer' });
  expect(state.sender.stop()).toHaveLength(1);
});

test('a request that is refused and kept is logged, without its events', async () => {
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  const state = rig();
  state.answer = () => problem(413, 'output_too_large', { quarantine: 'quarantine/a/b/1' });
  for (const _ of [1, 2]) await state.sender.send({ secret: 1 });
  expect((await state.sender.flush()).rejectedCount).toBe(2);
  expect(warn.mock.calls).toEqual([
    [
      'lakegate: a/b rejected 2 events, the first as output_too_large. They are kept in quarantine/a/b/1.',
    ],
  ]);
});

test("a callback's error reaches the caller, and nothing is sent again", async () => {
  const state = rig({
    onRejected() {
      throw new Error('Mine');
    },
  });
  state.answer = () => problem(400, 'invalid_json', { quarantine: 'quarantine/a/b/1' });
  await state.sender.send('{');
  await expect(state.sender.flush()).rejects.toThrow('Mine');
  expect([(await state.sender.flush()).rejectedCount, state.requests.length]).toEqual([1, 1]);
});

test.each(
  [
    [' \n', 'empty_body'],
    ['\ufeff', 'empty_body'],
    [{ n: 1n }, 'invalid_request'],
    [new Blob(['{}']), 'invalid_request'],
    [[{}, {}], 'invalid_request'],
    [new Uint8Array(4 * 2 ** 20 + 1), 'record_too_large'],
  ].map(([event, code]) => ({ event, code }))
)('an event that cannot be sent is $code', async ({ event, code }) => {
  await expect(rig().sender.send(event)).rejects.toMatchObject({ code });
});

test('whatever fails, each event that was taken is answered once and keeps its position', async () => {
  const steps = fc.array(fc.constantFrom('send', 'send', 'send', 'flush', 'wait', 'down', 'up'), {
    maxLength: 60,
    size: 'max',
  });
  const property = fc.asyncProperty(steps, async (all) => {
    const state = rig({ id: 'run', maxEvents: 2, concurrency: 2 });
    const [taken, landed, calls] = [[], [], []];
    let isDown = false;
    state.answer = async (request) => {
      await setImmediate();
      if (isDown) return problem(503, 'overloaded');
      const first = Number(new URL(request.url).searchParams.get('firstPosition') ?? 1);
      for (const [index, line] of request.lines.entries()) landed[first - 1 + index] = line;
      return stored(request);
    };
    const failed = (error) => expect(error.code).toBe('overloaded');
    for (const [n, step] of all.entries()) {
      if (step === 'send')
        calls.push(state.sender.send(`${n}`).then(() => taken.push(`${n}`), failed));
      else if (step === 'flush') calls.push(state.sender.flush().catch(failed));
      else if (step === 'wait') await setImmediate();
      else isDown = step === 'down';
    }
    await Promise.all(calls);
    isDown = false;
    const { created } = await state.sender.flush().catch(() => state.sender.flush());
    expect([created, landed]).toEqual([taken.length, taken]);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a file's events and their lines do not depend on how it is read", async () => {
  const found = async (layout, text, size) => {
    const bytes = Buffer.from(`\ufeff${text}`);
    let at = 0;
    const next = async () => {
      at += size;
      return at - size < bytes.length ? bytes.subarray(at - size, at) : undefined;
    };
    const all = [];
    for await (const { line, json } of eventsIn({ layout, chunks: { next }, start: 3 }))
      all.push(`${line} ${Buffer.from(json)}`);
    return all;
  };
  for (const size of [1, 2, 3, 7, 100]) {
    expect(await found('ndjson', '{"é":1}\r\n\r\n \n2\r\r{oops\n\n3', size)).toEqual([
      '1 {"é":1}',
      '4 2',
      '6 {oops',
      '8 3',
    ]);
    expect(await found('json', '[\n{"a":\n 1},\n\n123, "x"]\n', size)).toEqual([
      '2 {"a":1}',
      '5 123',
      '5 "x"',
    ]);
  }
});
