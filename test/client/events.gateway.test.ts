import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LakegateClient } from '../../src/index.ts';
import { eventsIn } from '../../src/stream/events/segment.ts';
import { CLI, lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import { runWorker } from '../support/worker.ts';

const root = mkdtempSync(join(tmpdir(), 'lakegate-events-'));
let gateway: Gateway;
let env: Record<string, string>;
beforeAll(async () => {
  gateway = await startGateway({ config: { streams: { 'keyed/*': { events: { id: '/id' } } } } });
  env = { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: ADMIN_KEY, XDG_STATE_HOME: root };
});
afterAll(async () => {
  await gateway.stop();
  rmSync(root, { recursive: true });
});

const client = (options = {}) =>
  new LakegateClient({ url: gateway.url, key: ADMIN_KEY, ...options });
const lines = (from, to) =>
  Array.from({ length: to - from + 1 }, (_, at) => `{"n":${from + at}}\n`).join('');
const send = (line, options = {}) =>
  lakegate(['send', '--events', ...line.split(' ')], { cwd: root, env, ...options });
const elsewhere = () => ({ env: { ...env, XDG_STATE_HOME: mkdtempSync(join(root, '.home-')) } });

function write(name, content) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  writeFileSync(join(root, name), content);
}

async function stored(stream) {
  const paths = await pathsIn(gateway.lake, `raw/${stream}/events/`);
  const blobs = await Promise.all(paths.map((path) => gateway.lake.read(path)));
  return blobs.flatMap(({ bytes }) =>
    eventsIn(bytes).map(({ json }) => Buffer.from(json).toString().trim())
  );
}

const expectOnce = async (stream, text) =>
  expect((await stored(stream)).sort()).toEqual(text.trim().split('\n').sort());

test('equal events each land once, though every first answer is lost', async () => {
  const seen = new Set();
  const lossy = async (url, init) => {
    const response = await fetch(url, init);
    const id = init.headers['idempotency-key'];
    if (seen.has(id)) return response;
    seen.add(id);
    throw new Error('Lost');
  };
  const sender = client({ fetch: lossy }).events('plain/lossy');
  for (let n = 0; n < 2500; n++) await sender.send({ door: 'open' });
  expect(await sender.flush()).toEqual({ created: 0, duplicates: 2500, rejectedCount: 0 });
  expect(await stored('plain/lossy')).toHaveLength(2500);
});

test('a rejected event comes back with its context, and the others keep every digit', async () => {
  const rejected = [];
  const sender = client().events('keyed/mixed', { onRejected: (each) => rejected.push(each) });
  const events = [
    '{',
    '{\n  "id": "a/b é",\r\n  "n": 12345678901234567890123\n}\n',
    Buffer.from('{"id":9007199254740993}'),
    '{"id":"c","text":"a\nb"}',
    { id: 'a/b é', n: 1 },
    { n: 2 },
  ];
  for (const [index, event] of events.entries()) await sender.send(event, index);
  expect(await sender.flush()).toEqual({ created: 2, duplicates: 0, rejectedCount: 4 });
  expect(rejected).toMatchObject([
    { context: 0, code: 'invalid_json' },
    { context: 3, code: 'invalid_json' },
    { context: 4, code: 'id_conflict' },
    {
      context: 5,
      code: 'missing_id',
      event: '{"n":2}',
      quarantine: [expect.stringMatching(/^quarantine\/keyed\/mixed\//)],
    },
  ]);
  expect(await client().getEvent('keyed/mixed', 'a/b é')).toContain('12345678901234567890123');
  expect(await client().getEvent('keyed/mixed', '9007199254740993')).toContain('9007199254740993');
  expect(await client().getEvent('keyed/mixed', 'c')).toBeUndefined();
  await expect(client({ key: 'wrong' }).getEvent('keyed/mixed', 'c')).rejects.toMatchObject({
    code: 'unauthorized',
  });
});

test('a replay gives a rejected event the position that it had in its sequence', async () => {
  const post = (body, firstPosition) =>
    client().sendEvents('plain/replayed', body, { id: 'f', firstPosition });
  await post('{"n":1}', 1);
  await post('{"n":7}', 7);
  const { quarantine } = await post('{"n":1}', 7);
  const { body } = await gateway.json('POST', '/quarantine/replay', { paths: quarantine });
  expect(body.items).toMatchObject([{ status: 'refused', code: 'id_conflict' }]);
});

test('the built sender works inside a Worker', async () => {
  const folder = join(root, 'worker');
  cpSync('dist/workerd', join(folder, 'lakegate'), { recursive: true });
  write(
    'worker/index.js',
    `import { LakegateClient } from './lakegate/index.js';
    export default { async fetch(_, { url, key }) {
      const sender = new LakegateClient({ url, key }).events('plain/worker');
      for (let n = 1; n <= 1500; n++) await sender.send({ n });
      return Response.json(await sender.flush());
    } };`
  );
  const worker = await runWorker(folder, { env: { url: gateway.url, key: ADMIN_KEY } });
  const counts = await (await fetch(worker.url)).json().finally(() => worker.runtime.dispose());
  expect(counts.created).toBe(1500);
  await expectOnce('plain/worker', lines(1, 1500));
});

test.each([
  ['ends by itself sends its events', 'ends', ADMIN_KEY, '', 0, /^$/],
  [
    'exits early is told',
    'exits',
    ADMIN_KEY,
    'process.exit()',
    1,
    /1 events for plain\/exits may be lost/,
  ],
  ['never asks about a failure is told', 'fails', 'wrong', '', 1, /may be lost.*key/],
])('a program that %s', async (_, type, key, end, code, message) => {
  const program = `import { LakegateClient } from '${pathToFileURL(resolve('dist/node/index.js'))}';
    await new LakegateClient({ url: '${gateway.url}', key: '${key}' }).events('plain/${type}').send({}); ${end}`;
  const child = spawn(process.execPath, ['--input-type=module', '-e', program]);
  const [stderr, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')]);
  expect([status, stderr.join('')]).toEqual([code, expect.stringMatching(message)]);
  expect(await stored(`plain/${type}`)).toHaveLength(1 - code);
});

test('a run that an outage cut short is run again, and nothing doubles', async () => {
  const proxy = await startProxy(`${gateway.url}/`);
  proxy.fault = () =>
    [undefined, undefined, 'lose-reply'][proxy.requests.length - 1] ??
    (proxy.requests.length > 3 ? 'reset' : undefined);
  write('long.ndjson.gz', gzipSync(lines(1, 9000)));
  const line = `plain/long long.ndjson.gz --retries 0 --concurrency 2 --url ${proxy.sasUrl}`;
  const first = await send(line);
  expect([first.code, first.stderr]).toEqual([2, expect.stringContaining('1 failed')]);
  const landed = (await stored('plain/long')).length;
  expect(landed).toBeGreaterThan(1);
  proxy.fault = () => undefined;
  write('long.ndjson.gz', gzipSync(`${lines(1, 500)}{"n":0}\n${lines(501, 9000)}`));
  expect((await send(line)).stderr).toContain('nothing was sent');
  write('long.ndjson.gz', gzipSync(lines(1, 9000)));
  const again = await send(line).finally(() => proxy.stop());
  expect([again.code, again.stderr]).toEqual([
    0,
    `${9000 - landed} created, ${landed} duplicates, 0 rejected\n`,
  ]);
  await expectOnce('plain/long', lines(1, 9000));
});

test('a file may grow and be mended, and any other edit sends nothing', async () => {
  write('app.log', `${lines(1, 1200)}\n{"n":}\n${lines(1202, 1202)}`);
  const first = await send('plain/log app.log');
  expect(first.code).toBe(1);
  expect(first.stderr).toMatch(
    /^rejected {2}app.log:1202:6 .*\(invalid_json\)\n1201 created, 0 duplicates, 1 rejected/
  );

  // Without the bad line, the last event would take its free position.
  write('app.log', lines(1, 1200) + lines(1202, 1202));
  const shifted = await send('plain/log app.log');
  expect([shifted.code, shifted.stderr]).toEqual([1, expect.stringContaining('nothing was sent')]);

  write('app.log', lines(1, 1205));
  expect((await send('plain/log app.log')).stderr).toBe('4 created, 1201 duplicates, 0 rejected\n');
  await expectOnce('plain/log', lines(1, 1205));
});

test("another file of the same name is refused, also on another machine, unless ids are the events' own", async () => {
  write('monday/day.ndjson', lines(1, 2));
  write('tuesday/day.ndjson', lines(3, 9));
  await send('plain/days monday');
  const { code, stderr } = await send('plain/days tuesday', elsewhere());
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/refused {2}tuesday\/day.ndjson:1 .*its own --id/),
  ]);
  expect((await send('plain/days tuesday --id tuesday')).code).toBe(0);
  await expectOnce('plain/days', lines(1, 9));

  expect((await send('plain/both monday tuesday')).code).toBe(0);
  await expectOnce('plain/both', lines(1, 9));

  write('own.ndjson', '{"id":1}\n{"id":2}\n');
  await send('keyed/own own.ndjson');
  write('own.ndjson', '{"id":1,"changed":1}\n{"id":3}\n{"id":2}\n');
  expect((await send('keyed/own own.ndjson')).stderr).toContain(
    '1 created, 1 duplicates, 1 rejected\n'
  );
});

test('a file is not sent again once the stream has forgotten it', async () => {
  const options = elsewhere();
  write('old.ndjson', lines(1, 2));
  await send('plain/old old.ndjson', options);
  const folder = join(options.env.XDG_STATE_HOME, 'lakegate/events');
  const path = join(folder, readdirSync(folder)[0]);
  const note = JSON.parse(readFileSync(path, 'utf8'));
  writeFileSync(path, JSON.stringify({ ...note, since: note.since - 7 * 86_400_000 }));
  const { code, stderr } = await send('plain/old old.ndjson', options);
  expect([code, stderr]).toEqual([1, expect.stringContaining('remembers events for 7 days')]);
});

test("an array's rejected items are named by their lines, and what cannot be read by its own", async () => {
  write('some/array.json', '[\n  {"id": 1},\n  {\n    "no": "id"\n  },\n  {"id": 2} {"id": 3}\n]');
  write('some/empty.ndjson', '');
  write('some/huge.ndjson', `{"id":4}\n{"id":"${'x'.repeat(5e6)}"}\n`);
  write('some/rows.csv', 'id,b\n1,2\n');
  write('some/wide.ndjson', Buffer.from('\ufeff{"id":"é"}\r\n{"id":5}\r\n', 'utf16le'));
  const { code, stdout } = await send('keyed/some some --json');
  expect(code).toBe(1);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  ).toMatchObject([
    { file: 'some/array.json', status: 'rejected', line: 3, code: 'missing_id' },
    { status: 'refused', line: 6, code: 'invalid_json', created: 2, rejectedCount: 1 },
    { status: 'sent', created: 0 },
    { status: 'refused', line: 2, code: 'record_too_large', created: 1 },
    { status: 'refused', code: 'unsupported_media_type' },
    { status: 'sent', created: 2 },
  ]);
});

test('standard input is sent as it comes, and can be repeated under the id that it was told', async () => {
  const child = spawn(process.execPath, [CLI, 'send', '--events', 'plain/piped'], { env });
  const stderr = child.stderr.toArray();
  try {
    child.stdin.write(lines(1, 3));
    await expect.poll(() => stored('plain/piped'), { timeout: 20_000 }).toHaveLength(3);
  } finally {
    child.stdin.end(`[{"n":4},{"n":5}]\n`);
  }
  const [, id] = /--id (\S+)/.exec((await stderr).join(''));
  const input = gzipSync(`${lines(1, 3)}[{"n":4},{"n":5}]\n${lines(6, 40_000)}`);
  const again = await send(`plain/piped --id ${id}`, { input });
  expect([again.code, again.stderr]).toEqual([0, '39995 created, 4 duplicates, 0 rejected\n']);
});

test('a named pipe may grow and be mended, and any other edit sends nothing', async () => {
  const pipe = (input) => send('plain/named --id log', { input });
  await pipe(`${lines(1, 3000)}{"n":}\n${lines(3002, 3003)}`);
  const inserted = `${lines(1, 3002)}{"n":0}\n${lines(3003, 3003)}`;
  for (const edited of [inserted, lines(1, 3000) + lines(3002, 3003)]) {
    const { code, stderr } = await pipe(edited);
    expect([code, stderr]).toEqual([1, expect.stringContaining('nothing was sent')]);
  }
  expect((await pipe(lines(1, 3005))).stderr).toBe('3 created, 3002 duplicates, 0 rejected\n');
  await expectOnce('plain/named', lines(1, 3005));
});
