// The systems around the fixture's gateway. A pull's state depends on its URL, so their addresses
// are the same whenever the fixture is written or opened.

import { once } from 'node:events';
import { utimesSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import pRetry from 'p-retry';
import { startFtpServer } from '../support/pulls-ftp.ts';
import { type Seen, startFront } from '../support/sinks-front.ts';

const ORIGIN = 'https://partner.test';
const FTP_PORT = 10_221;
const FILES_WRITTEN = new Date('2026-12-01T00:00:00Z');

/** An API to pull from, and a receiver of notices. */
export async function startPartner() {
  const orders = [
    { id: 'P-1', updated: '2026-12-01T10:00:00Z' },
    { id: 'P-2', updated: '2026-12-02T10:00:00Z' },
  ];
  const catalog = [{ sku: 'A' }, { sku: 'B' }];
  const notices = { ops: [], pager: [] };
  const serve = ({ url, body }: Seen) => {
    const { pathname, searchParams } = new URL(url, ORIGIN);
    const [, route, name] = pathname.split('/');
    if (route === 'notices') {
      notices[name].push(JSON.parse(body));
      return { status: 204 };
    }
    const since = searchParams.get('since') ?? '';
    const items = {
      orders: orders.filter(({ updated }) => updated >= since),
      lines: [{ order: name, email: 'buyer@example.com' }],
      catalog,
    }[route];
    const headers = { 'content-type': 'application/json' };
    return { status: 200, headers, body: JSON.stringify({ items }) };
  };
  const front = await startFront(serve);
  /** Code for the Worker's entry, which leads the configuration's URLs here. */
  const beside = `
    const direct = fetch;
    globalThis.fetch = (input, init) => {
      const url = input.url ?? String(input);
      const request = () => new Request(input, init);
      if (!url.startsWith('${ORIGIN}/')) return direct(input, init);
      return direct(url.replace('${ORIGIN}', '${front.url}'), init ?? request());
    };`;
  return { front, orders, catalog, notices, beside };
}

export async function startOutbox() {
  const server = await startFtpServer('none');
  const atFixedPort = createServer((client) => {
    const upstream = connect(Number(server.port), '127.0.0.1');
    for (const socket of [client, upstream]) socket.on('error', () => undefined);
    client.pipe(upstream).pipe(client);
  });
  const stop = () => {
    atFixedPort.close();
    server.stop();
  };
  // Another test file may have the port for a moment.
  const listen = () => once(atFixedPort.listen(FTP_PORT, '127.0.0.1'), 'listening');
  await pRetry(listen, { retries: 60, factor: 1 }).catch((error) => {
    stop();
    throw error;
  });
  const put = (name: string, text: string) => {
    for (const file of [name, `${name}.done`]) {
      writeFileSync(join(server.folder, file), text);
      utimesSync(join(server.folder, file), FILES_WRITTEN, FILES_WRITTEN);
    }
  };
  put('north.csv', 'store,sales\nN-1,10\nN-2,20\n');
  return { downloads: server.downloads, put, stop };
}
