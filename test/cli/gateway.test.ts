import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Gateway } from '../../src/apps/cli/gateway.ts';

// A stand-in that injects the faults of a network.

let reply: (response: ServerResponse) => void;
let url: string;
let connections: number;
const server = createServer((_, response) => reply(response)).on('connection', () => connections++);

beforeEach(async () => {
  vi.stubEnv('LAKEGATE_KEY', 'key');
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${server.address().port}`;
  connections = 0;
  reply = (response) => response.end('{"ok":true}');
});
afterEach(() => {
  vi.useRealTimers();
  server.close().closeAllConnections();
});

test('reuses a connection, but not one that was closed while the command computed', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const gateway = new Gateway({ url });
  await gateway.json('POST', '/', {});
  await gateway.json('POST', '/', {});
  expect(connections).toBe(1);
  server.closeAllConnections();
  vi.advanceTimersByTime(5000);
  expect(await gateway.json('POST', '/', {})).toEqual({ ok: true });
});

test('says why no answer came, and suggests starting a gateway only when none listens', async () => {
  const failure = (address: string) =>
    new Gateway({ url: address }).json('GET', '/').catch(({ message }) => message);
  expect(await failure(url.replace('http', 'https'))).toMatch(/\(EPROTO\)\.$/);
  reply = (response) => response.destroy();
  expect(await failure(url)).toMatch(/\(ECONNRESET\)\.$/);
  server.close();
  expect(await failure(url)).toMatch(/\(ECONNREFUSED\)\. Start one/);
});

test.each([
  [200, 'text/html', '<html>'],
  [200, 'text/plain', 'OK'],
  [404, 'text/html', '<html>'],
  [500, 'application/json', 'null'],
])("%i in %s is named as not a gateway's", async (status, type, body) => {
  reply = (response) => response.writeHead(status, { 'content-type': type }).end(body);
  const answer = new Gateway({ url }).json('GET', '/');
  await expect(answer).rejects.toThrow(`The answer (${status}) is not a gateway's.`);
});

test('a login page does not pass for an object', async () => {
  reply = (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<html>');
  await expect(new Gateway({ url }).object('raw/a/b/1.yaml')).rejects.toThrow("not a gateway's");
});
