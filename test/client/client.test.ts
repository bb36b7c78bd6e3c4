import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { inspect } from 'node:util';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { post } from '../../src/apps/cli/request.ts';
import { LakegateClient, LakegateError, SendError } from '../../src/index.ts';

// A stand-in that injects the faults of a network. send.gateway.test.ts has the real gateway.

const KEY = 'the-secret-key';
type Reply = (response: ServerResponse) => void;

const reply =
  (status: number, body: unknown, headers = {}): Reply =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
const created = reply(201, { status: 'created', path: 'raw/a/b/1.json', digest: 'sha256:0' });
const problem = (status: number, code: string, headers = {}) =>
  reply(status, { code, detail: 'No.', line: 3, quarantine: 'quarantine/1' }, headers);
const hang: Reply = () => {};

let replies: Reply[];
let seen: { at: number; id: unknown; body: string }[];
let url: string;
const server = createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString();
  seen.push({ at: performance.now(), id: request.headers['idempotency-key'], body });
  (replies.shift() ?? created)(response);
});
beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${server.address().port}`;
});
beforeEach(() => {
  [replies, seen] = [[], []];
});
afterAll(() => void server.close().closeAllConnections());

const client = (options = {}) => new LakegateClient({ url, key: KEY, ...options });
const failure = (sending: Promise<unknown>) =>
  sending.then(
    () => expect.unreachable(),
    (error) => error
  );

describe.each([
  ['fetch', undefined],
  ["the command's transport", post],
])('by %s', (_, fetch) => {
  test('retries a cut connection, a proxy error and a 429 with the same id and bytes', async () => {
    replies = [
      (response) => response.destroy(),
      reply(502, '<html>'),
      problem(429, 'rate_limited', { 'retry-after': '2' }),
    ];
    const buffer = Buffer.from('{"a":1}');
    const sending = client({ fetch }).send('a/b', buffer);
    buffer.fill(0);
    const { id } = await sending;
    expect(id).toMatch(/^[\da-f-]{36}$/);
    expect(seen).toMatchObject(Array(4).fill({ id, body: '{"a":1}' }));
    expect(seen[3].at - seen[2].at).toBeGreaterThan(2000);
  });

  test('gives two equal payloads an id each', async () => {
    const sender = client({ fetch });
    const { id } = await sender.send('a/b', { door: 'open' });
    await sender.send('a/b', { door: 'open' });
    expect(seen.map((each) => each.id === id)).toEqual([true, false]);
  });

  test('names the fault of the connection', async () => {
    const sending = client({ fetch, url: url.replace('http', 'https'), retries: 0 }).send(
      'a/b',
      '1'
    );
    expect((await failure(sending)).message).toMatch(/\((EPROTO|ERR_SSL_\w+)\)/);
  });

  test.each([
    [
      'a refusal',
      problem(422, 'id_conflict'),
      1,
      {
        code: 'id_conflict',
        status: 422,
        line: 3,
        retryable: false,
        details: { quarantine: 'quarantine/1' },
      },
    ],
    [
      'an outage',
      problem(503, 'lake_unavailable'),
      2,
      { code: 'lake_unavailable', retryable: true },
    ],
    [
      'a long Retry-After',
      problem(503, 'overloaded', { 'retry-after': '900' }),
      1,
      { retryAfter: 900 },
    ],
    [
      'a far date',
      problem(503, 'overloaded', { 'retry-after': 'Fri, 01 Jan 2100 00:00:00 GMT' }),
      1,
      { status: 503 },
    ],
    ['a login page', reply(200, '<html>'), 1, { code: 'unexpected_answer' }],
    ['another API', reply(200, { status: 'ok' }), 1, { code: 'unexpected_answer' }],
    ['a redirect', reply(307, '', { location: '/elsewhere' }), 1, { code: 'unexpected_answer' }],
  ])('%s is a typed error with no key in it', async (_, each, requests, expected) => {
    replies = [each, each, each];
    const sender = client({ fetch, retries: 1 });
    const error = await failure(sender.send('a/b', {}, { id: 'one' }));
    expect(error).toBeInstanceOf(SendError);
    expect(error).toMatchObject({ id: 'one', ...expected });
    expect(seen).toHaveLength(requests);
    expect(inspect([error, sender], { depth: 9, showHidden: true })).not.toContain(KEY);
  });

  test.each([hang, (response) => response.writeHead(201).write('{')])(
    'silence times out',
    async (silent) => {
      replies = [silent];
      const error = await failure(client({ fetch, retries: 0, timeoutMs: 300 }).send('a/b', {}));
      expect(error).toMatchObject({ code: 'gateway_timeout', retryable: true });
    }
  );
});

test.each([hang, problem(429, 'rate_limited', { 'retry-after': '119' })])(
  'a signal ends a wait',
  async (each) => {
    replies = [each];
    const started = Date.now();
    const error = await failure(client().send('a/b', {}, { signal: AbortSignal.timeout(300) }));
    expect(error.name).toBe('TimeoutError');
    expect(Date.now() - started).toBeLessThan(30_000);
  }
);

test('sendAll keeps to its concurrency and its order, and goes on past a refusal', async () => {
  let held: ServerResponse[] = [];
  const inThrees: Reply = (response) => {
    if (held.push(response) < 3) return;
    // A fourth request would arrive meanwhile, and stay unanswered.
    const [first, ...others] = held;
    setTimeout(() => {
      held = [];
      problem(400, 'empty_body')(first);
      others.forEach(created);
    }, 50);
  };
  replies = Array(9).fill(inThrees);
  const messages = Array.from({ length: 9 }, (_, n) => ({ payload: { n } }));
  const outcomes = [];
  for await (const each of client({ concurrency: 3 }).sendAll('a/b', messages)) outcomes.push(each);
  expect(outcomes.map(({ message }) => message)).toEqual(messages);
  expect(outcomes.filter(({ error }) => error)).toHaveLength(3);
  expect(seen).toHaveLength(9);
});

const circular: Record<string, unknown> = {};
circular.self = circular;

test.each([
  { a: Number.NaN },
  { a: 1n },
  { a: [1, undefined] },
  { a: [() => 1] },
  { a: new Array(1) },
  circular,
  { a: new Map([[1, 2]]) },
  { a: new Date(Number.NaN) },
  Promise.resolve({}),
  new ReadableStream(),
  '"\ud83d"',
])('%o is refused, not changed', async (payload) => {
  expect((await failure(client().send('a/b', payload))).code).toBe('invalid_request');
  expect(seen).toEqual([]);
});

test('a content type that no header can carry is refused at once', async () => {
  const sending = client().send('a/b', '1', { contentType: 'text/csv\nx: y' });
  expect((await failure(sending)).code).toBe('invalid_request');
});

test('bad settings, streams and ids are refused with no request and no key shown', async () => {
  const settings = [
    { key: undefined },
    { key: `${KEY}\n${KEY}` },
    { url: `http://me:${KEY}@localhost` },
    { retries: Number.POSITIVE_INFINITY },
  ];
  for (const options of settings) {
    const error = await failure((async () => client(options))());
    expect(error).toBeInstanceOf(LakegateError);
    expect(inspect(error)).not.toContain(KEY);
  }
  expect((await failure(client().send('../keys', {}))).code).toBe('invalid_stream');
  expect((await failure(client().send('a/b', {}, { id: '' }))).code).toBe('invalid_id');
  expect(seen).toEqual([]);
});
