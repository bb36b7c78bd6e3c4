import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it } from 'vitest';
import { CLI, lakegate } from '../support/cli.ts';
import { startDev } from '../support/dev.ts';
import { portForChild } from '../support/ports.ts';

const scratch = mkdtempSync(join(tmpdir(), 'lakegate-dev-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const WORKERD = 'workerd serve';
const AZURITE = 'durable-azurite';
const STACK = /^\s+at |^stack: /m;
const hasPrlimit = spawnSync('prlimit', ['--version']).status === 0;

async function gateway(name: string) {
  const folder = join(scratch, name);
  const dev = await startDev(['node', CLI, 'dev'], { env: { LAKEGATE_DATA: folder } });
  const headers = {
    authorization: `Bearer ${dev.key}`,
    'content-type': 'application/json',
    connection: 'close',
  };
  const request = async (path: string, body?: string) => {
    const answer = await fetch(dev.url + path, { method: body ? 'POST' : 'GET', headers, body });
    return { status: answer.status, text: await answer.text() };
  };
  const land = async (id: string, body = `["${id}"]`) =>
    (await request(`/ingest/s/t?id=${id}`, body)).status;
  const stored = async (id: string) => (await request(`/objects/raw/s/t/${id}.json`)).text;
  return { ...dev, folder, request, land, stored };
}

it('keeps its folder while suspended, and frees it when killed', async () => {
  // Longer than a socket's path may be.
  const name = 'suspended-'.repeat(12);
  const first = await gateway(name);
  await first.land('a');
  const env = { LAKEGATE_DATA: first.folder, PORT: String(await portForChild()) };
  const azurite = first.process(AZURITE).pid;
  for (const pid of [first.pid, azurite]) process.kill(pid, 'SIGSTOP');
  const refusals = [await lakegate(['dev'], { env })];
  // When it wakes, this Azurite will still save its index.
  await first.stop('SIGKILL');
  refusals.push(await lakegate(['dev'], { env }));
  process.kill(azurite, 'SIGKILL');

  const refusal = { code: 2, stderr: expect.stringContaining('Another gateway uses') };
  expect(refusals).toMatchObject([refusal, refusal]);
  const second = await gateway(name);
  expect(await second.land('a')).toBe(200);
  await second.stop();
  expect(readdirSync(join(second.folder, 'in-use'))).toEqual([]);
});

it('says when a part dies and starts it again, until that keeps happening', async () => {
  const dev = await gateway('dying');
  await dev.land('a');
  for (const [count, part] of [WORKERD, AZURITE, 'workerd-main'].entries()) {
    process.kill(dev.process(part).pid, 'SIGKILL');
    await expect.poll(() => dev.output().match(/is up again/g)?.length).toBe(count + 1);
    expect(await dev.land('a')).toBe(200);
  }
  expect(dev.output()).toMatch(/workerd has ended.*Azurite stopped.*The Worker stopped/s);
  process.kill(dev.process(WORKERD).pid, 'SIGKILL');
  expect((await dev.exited)[0]).toBe(2);
  expect(dev.output()).not.toMatch(STACK);
});

it('takes no more memory for ever more schemas, and each still checks its own stream', async () => {
  const dev = await gateway('schemas');
  const refuses = async (n: number) => {
    const { status, text } = await dev.request(`/ingest/s/t${n}?id=a`, '{}');
    expect([status, text]).toEqual([422, expect.stringContaining(`field${n}_`)]);
  };
  const register = async (from: number, to: number) => {
    for (let n = from; n < to; n++) {
      const schema = JSON.stringify({ type: 'object', required: [`field${n}_`] });
      const body = JSON.stringify({ schemaType: 'JSON', schema });
      await dev.request(`/registry/subjects/s.t${n}-value/versions`, body);
      await refuses(n);
    }
    return dev.process(WORKERD).megabytes;
  };
  const before = await register(0, 40);
  // A Worker that is kept takes 6 MB.
  expect((await register(40, 90)) - before).toBeLessThan(50 * 3);
  await Promise.all(Array.from({ length: 40 }, (_, n) => refuses(n)));
});

it('answers a refused POST before its end, and lets the sender finish', async () => {
  const dev = await gateway('slow');
  const socket = connect(Number(dev.port), '127.0.0.1');
  let received = '';
  socket.on('data', (bytes) => (received += bytes)).on('error', (error) => (received += error));
  const head = `Host: localhost\r\nAuthorization: Bearer ${dev.key}\r\nAccept-Encoding: gzip`;
  let left = 3 * 2 ** 20;
  socket.write(`POST /ingest/s/t HTTP/1.1\r\n${head}\r\nContent-Length: ${left}\r\n\r\n`);
  const trickle = () => {
    socket.write(Buffer.alloc(1024));
    left -= 1024;
    return received;
  };
  await expect.poll(trickle).toMatch(/^HTTP\/1.1 400 .*"missing_id"/s);

  // Only a connection whose body was read to its end takes another request.
  socket.write(Buffer.alloc(left));
  socket.write(`GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  await expect.poll(() => received).toContain('HTTP/1.1 200 ');
  socket.destroy();
});

it.skipIf(!hasPrlimit)('acknowledges nothing that a full disk refuses, and recovers', async () => {
  const dev = await gateway('full');
  const azurite = String(dev.process(AZURITE).pid);
  const limitFiles = (bytes: number | string) =>
    execFileSync('prlimit', ['--pid', azurite, `--fsize=${bytes}:`]);
  const log = join(dev.folder, 'lake/__azurite_db_blob__.json.log');
  const large = `["${'x'.repeat(200_000)}"]`;
  await dev.land('a');

  // No room for a blob's bytes, and then none for the whole of its line in the index's log.
  limitFiles(100_000);
  expect(await dev.land('large', large)).toBe(503);
  expect(await dev.land('b')).toBe(201);
  limitFiles(statSync(log).size + 10);
  expect(await dev.land('c')).toBe(503);
  limitFiles('unlimited');
  expect([200, 201]).toContain(await dev.land('c'));
  expect(await dev.land('large', large)).toBe(201);
  expect(dev.output()).toContain(`The disk that holds ${dev.folder} is full.`);
  expect(dev.output()).not.toMatch(STACK);

  process.kill(Number(azurite), 'SIGKILL');
  await expect.poll(dev.output).toContain('is up again');
  const stored = await Promise.all(['a', 'b', 'c', 'large'].map(dev.stored));
  expect(stored.map((text) => text.replace(/\s/g, ''))).toEqual(['["a"]', '["b"]', '["c"]', large]);
});

it.skipIf(!hasPrlimit)('says in one line that the disk is too full to start', async () => {
  const folder = join(scratch, 'no-room');
  const env = { ...process.env, LAKEGATE_DATA: folder, PORT: String(await portForChild()) };
  const { status, stderr } = spawnSync('prlimit', ['--fsize=100', 'node', CLI, 'dev'], { env });
  expect([status, String(stderr)]).toEqual([
    2,
    `lakegate: The disk that holds ${folder} is full. Free some space and start again.\n`,
  ]);
});

it('makes a new admin key when a full disk left the file empty', async () => {
  mkdirSync(join(scratch, 'no-key'));
  writeFileSync(join(scratch, 'no-key/admin-key'), '');
  expect(await (await gateway('no-key')).land('a')).toBe(201);
});

it.skipIf(process.platform !== 'linux').each(['fmt', '--help'])(
  'lakegate %s says in one line that its output found no room',
  (command) => {
    const { status, stderr } = spawnSync('sh', ['-c', `node "${CLI}" ${command} >/dev/full`], {
      input: '[1]',
    });
    const message = 'lakegate: The disk is full. Free some space and try again.\n';
    expect([status, String(stderr)]).toEqual([2, message]);
  }
);
