import { once } from 'node:events';
import { connect } from 'node:net';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { unsealed } from '../../src/pipeline/redaction/index.ts';
import { zip } from '../formats/archives.ts';
import { ended } from '../support/batches.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';
import { DURABLE_OBJECTS } from '../support/worker.ts';
import {
  batchesOf,
  csvOf,
  curl,
  eventually,
  keptBytes,
  MIB,
  scratch,
  settled,
  sha256,
} from './support.ts';

const { file } = scratch();
let gateway: Gateway;
let proxy: Awaited<ReturnType<typeof startProxy>>;

beforeAll(async () => {
  proxy = await startProxy((await freshLake()).sasUrl);
  const streams = {
    'small/*': { uploads: { maxBytes: 100 } },
    'private/*': { sensitive: { secret: 'PII', drop: ['/text'] } },
  };
  gateway = await startGateway({
    sasUrl: proxy.sasUrl,
    config: { streams },
    env: { PII: 'p'.repeat(40) },
  });
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

async function put(path: string, body: RequestInit['body'], headers = {}) {
  const response = await gateway.fetch(`/files/${path}`, {
    method: 'PUT',
    body,
    headers,
    duplex: 'half',
  });
  return {
    status: response.status,
    ...((await response.json()) as { batch: string; code: string }),
  };
}

const chunked = (bytes: Buffer) => new Blob([bytes]).stream();

async function expectNothingIn(stream: string) {
  expect(await pathsIn(gateway.lake, `landing/${stream}/`)).toEqual([]);
  expect(await batchesOf(gateway, stream)).toEqual([]);
}

it.each([
  ['a.xls', 'unknown_format', Buffer.from('d0cf11e0a1b11ae100', 'hex')],
  ['a.csv', 'unknown_format', Buffer.from('%PDF-1.7\n')],
  ['a.7z', 'unsupported_compression', Buffer.from('377abcaf271c', 'hex')],
  ['a.zip', 'unsupported_compression', zip({ 'a.csv': 'a' }, { flags: 1 })],
])('refuses %s at once with %s, and keeps it with its failed batch', async (name, code, bytes) => {
  const { batch, ...answer } = await put(`shop/unreadable/${name}`, chunked(bytes));
  expect(answer).toMatchObject({ status: 415, code });
  expect(await ended(gateway.lake, batch)).toMatchObject({ state: 'failed', error: { code } });
  expect(sha256(await keptBytes(gateway, batch))).toBe(sha256(bytes));
});

it.each([
  [20, 'a length'],
  [20, 'chunks'],
  [4 * MIB, 'a length'],
  [12 * MIB + 1, 'chunks'],
])('keeps %i bytes sent with %s, and their digest', async (size, how) => {
  const bytes = csvOf(size).subarray(0, size);
  const { status, batch } = await put(
    'shop/sizes/a.csv',
    how === 'chunks' ? chunked(bytes) : bytes
  );
  expect(status).toBe(202);
  expect((await settled(gateway, batch)).file).toMatchObject({
    size,
    digest: `sha256:${sha256(bytes)}`,
  });
  expect(sha256(await keptBytes(gateway, batch))).toBe(sha256(bytes));
});

it('takes the name that curl -T appends', async () => {
  const source = file('café 2027.csv', 'id\n1\n');
  const answer = await curl(
    '-T',
    source,
    '-H',
    `Authorization: Bearer ${ADMIN_KEY}`,
    `${gateway.url}/files/shop/names/`
  );
  expect((await settled(gateway, JSON.parse(answer.text).batch)).name).toBe('café 2027.csv');
});

it.each(['cafe\u0301.csv', '100% #1?.csv', '../../raw/x.csv', 'ends.', '報'.repeat(255)])(
  'stores the name %# inside its stream',
  async (name) => {
    const { batch } = await put(`shop/names/${encodeURIComponent(name)}`, 'id\n1\n');
    const logged = await settled(gateway, batch);
    expect(logged.name).toBe(name.normalize());
    expect(logged.file?.path).toMatch(/^landing\/shop\/names\/files\/[\w.~-]{1,255}$/);
  }
);

it('refuses what it cannot take, and stores none of it', async () => {
  const other = await createKey(gateway, ['shop/*'], ['write']);
  const answers = [
    await put('small/x/a.csv', 'x'.repeat(101)),
    await put('small/x/a.csv', chunked(Buffer.alloc(101))),
    await put('small/x/a.csv', ''),
    await put('small/x/a%0Ab.csv', 'x'),
    await put('small/x/a.csv', 'x', { 'content-type': 'multipart/form-data; boundary=x' }),
    await put('small/x/a.csv', 'x', { 'content-encoding': 'compress' }),
    await put('small/x/a.csv', 'x', other.headers),
  ];
  expect(answers.map(({ code }) => code).join(' ')).toBe(
    'payload_too_large payload_too_large empty_body invalid_name not_a_file unsupported_compression forbidden'
  );
  await expectNothingIn('small/x');
});

it.each([
  ['length', `Content-Length: ${9 * MIB}\r\n\r\n`],
  ['chunks', `Transfer-Encoding: chunked\r\n\r\n${(9 * MIB).toString(16)}\r\n`],
])('leaves nothing of a transfer that breaks off (%s)', async (type, framing) => {
  const socket = connect(Number(new URL(gateway.url).port), '127.0.0.1').on('error', () => {});
  await once(socket, 'connect');
  socket.write(
    `PUT /files/broken/${type}/a.csv HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${ADMIN_KEY}\r\n${framing}`
  );
  socket.write(csvOf(5 * MIB));
  await eventually(() =>
    expect(proxy.requests.some(({ path }) => path.includes(`broken/${type}`))).toBe(true)
  );
  socket.end();
  await eventually(() =>
    expect(gateway.logs.find((line) => line.includes(`broken/${type}`))).toContain(
      'incomplete_body'
    )
  );
  await expectNothingIn(`broken/${type}`);
});

it('answers 503 when the lake refuses a block', async () => {
  proxy.fault = ({ query }) =>
    query.get('comp') === 'block' ? { status: 500, code: 'InternalError' } : undefined;
  const answer = await put('down/x/a.csv', csvOf(5 * MIB));
  proxy.fault = () => undefined;
  expect(answer).toMatchObject({ status: 503, code: 'lake_unavailable' });
  await expectNothingIn('down/x');
});

it('seals the file of a stream with sensitive fields', async () => {
  const bytes = csvOf(5 * MIB, 'secret');
  const { file: kept } = await settled(gateway, (await put('private/x/a.csv', bytes)).batch);
  const blob = (await gateway.lake.read(kept?.path as string)) as Parameters<typeof unsealed>[1];
  expect(Buffer.from(blob.bytes).includes('secret1 ')).toBe(false);
  expect(JSON.stringify(blob.metadata)).not.toContain(sha256(bytes));
  expect(sha256(unsealed({ secret: () => 'p'.repeat(40) }, blob))).toBe(sha256(bytes));
});

it('stores nothing without the JOB_RUNNER binding', async () => {
  const { JOB_RUNNER: _, ...durableObjects } = DURABLE_OBJECTS;
  const bare = await startGateway({ sasUrl: proxy.sasUrl, miniflare: { durableObjects } });
  const answer = await bare.json('PUT', '/files/bare/x/a.json', [{}]).finally(bare.stop);
  expect(answer.body.detail).toContain('JOB_RUNNER');
  await expectNothingIn('bare/x');
});
