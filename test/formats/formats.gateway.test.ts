import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { hasProgram, zip, zstd } from './archives.ts';

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({
    config: { streams: { 'legacy/*': { charset: 'windows-1252', format: 'ndjson' } } },
  });
});
afterAll(() => gateway.stop());

const hasZstd = hasProgram('zstd');
const typed = (type: string, encoding?: string) => ({
  'content-type': type,
  ...(encoding && { 'content-encoding': encoding }),
});
const UNTYPED = 'application/octet-stream';
const inWindows1252 = (text: string) => Buffer.from(text.replace('€', '\x80'), 'latin1');

type Spelling = [type: string, body: string | Uint8Array, encoding?: string];

const json = '{"name":"€ café","id":9007199254740993}';
const documents: Spelling[] = [
  ['application/json', json],
  ['application/json5', "{id:0x20000000000001,name:'€ caf\\xe9',/* c */}"],
  ['application/yaml', 'name: € café # c\nid: 9007199254740993\n'],
  [UNTYPED, 'name: € café\nid: 9007199254740993\n'],
  ['Application/JSON;charset="UTF-8"', `\ufeff${json}`],
  ['application/json', Buffer.from(`\ufeff${json}`, 'utf16le')],
  ['application/json; charset=windows-1252', inWindows1252(json)],
  ['application/json', gzipSync(json), 'gzip'],
  ['application/json', deflateSync(json), 'deflate'],
  ['application/zip', zip({ 'a.json': json })],
  ...(hasZstd ? [[UNTYPED, zstd(json)] as Spelling] : []),
];

const rows = '{"qty":"3","sku":"€"}\n{"qty":"4","sku":"00420"}\n';
const batches: Spelling[] = [
  ['application/x-ndjson', rows],
  [UNTYPED, rows.replace('\n', '\r\n\r\n').trim()],
  ['application/jsonl', Buffer.concat([gzipSync(rows.slice(0, 9)), gzipSync(rows.slice(9))])],
  ['text/csv', 'sku,qty\r\n€,3\r\n00420,4\r\n'],
  ['text/tab-separated-values', Buffer.from('\ufeffsku\tqty\n€\t3\n00420\t4', 'utf16le')],
  ['text/plain; charset=cp1252', inWindows1252('sku;qty\n€;3\n00420;4\n')],
];

test.each([
  ['document', documents],
  ['batch', batches],
])('a %s has one digest in every spelling, by every way in', async (kind, spellings) => {
  const digests = new Set<string>();
  for (const [index, [type, body, encoding]] of spellings.entries()) {
    const headers = typed(type, encoding);
    const { status, body: receipt } = await gateway.ingest(
      'shop/same',
      `${kind}-${index}`,
      body,
      headers
    );
    expect(status, `${index}: ${receipt.detail}`).toBe(201);
    const stored = await (await gateway.fetch(`/objects/${receipt.path}`)).text();
    const preview = await gateway.fetch('/canonicalize', { method: 'POST', body, headers });
    expect(await preview.text()).toBe(stored);
    const { stdout } = await lakegate(['fmt', '--json', '--type', type], { input: body });
    digests.add(receipt.digest).add(JSON.parse(stdout).digest);
  }
  expect([...digests]).toEqual([expect.stringMatching(/^sha256:/)]);
});

test('the answer says what was detected, and where the original of JSON5 is', async () => {
  const body = brotliCompressSync('// why\n{a:1}');
  const { body: receipt } = await gateway.ingest('shop/told', '1', body, typed(UNTYPED, 'br'));
  expect(receipt).toMatchObject({ detected: 'json5', compression: 'br' });
  const original = await gateway.fetch(`/objects/${receipt.original}`);
  expect(Buffer.from(await original.arrayBuffer())).toEqual(body);
});

test("a stream's format and charset apply", async () => {
  const { body } = await gateway.ingest('legacy/rows', '1', inWindows1252(rows));
  expect(await (await gateway.fetch(`/objects/${body.path}`)).text()).toBe(rows);
});

test('fmt reads a Confluent message with the schemas of a gateway', async () => {
  const register = (subject: string, schema: object, references: object[] = []) =>
    gateway.json('POST', `/registry/subjects/${subject}/versions`, {
      schema: JSON.stringify(schema),
      references,
    });
  await register('size', { type: 'enum', name: 'Size', symbols: ['S', 'M'] });
  const order = { type: 'record', name: 'Order', fields: [{ name: 'size', type: 'Size' }] };
  const { body } = await register('order', order, [{ name: 'Size', subject: 'size', version: 1 }]);
  const fmt = (id: number) =>
    lakegate(['fmt', '--url', gateway.url], {
      input: Uint8Array.of(0, 0, 0, 0, id, 2),
      env: { LAKEGATE_KEY: ADMIN_KEY },
    });
  expect(await fmt(body.id)).toEqual({ code: 0, stdout: '{\n  "size": "M"\n}\n', stderr: '' });
  expect(await fmt(200)).toMatchObject({ code: 2, stderr: expect.stringContaining('200') });
});

describe('in workerd', () => {
  const outcome = async (body: string | Uint8Array, type = 'application/x-ndjson') => {
    const answer = await gateway.fetch('/canonicalize', {
      method: 'POST',
      body,
      headers: typed(type),
    });
    const text = await answer.text();
    return answer.ok ? text : `${answer.status} ${JSON.parse(text).code}`;
  };
  const packers = {
    gzip: gzipSync,
    zip: (text: string) => zip({ a: text }),
    ...(hasZstd && { zstd }),
  };

  test.each(Object.entries(packers))('%s is whole or refused', async (_, pack) => {
    const packed = pack(rows);
    for (let length = 4; length < packed.length; length += 3) {
      expect(await outcome(packed.subarray(0, length))).toBe('400 invalid_compression');
    }
    const flipped = Buffer.from(packed);
    flipped[40] ^= 1;
    expect(await outcome(flipped)).toBe('400 invalid_compression');
    expect(await outcome(Buffer.concat([packed, Buffer.from('\0[1]\n')]))).toBe(
      '400 invalid_compression'
    );
    const full = rows + ' '.repeat(25 * 2 ** 20 - Buffer.byteLength(rows));
    expect(await outcome(pack(full))).toBe(rows);
    expect(await outcome(pack(`${full} `))).toBe('413 payload_too_large');
  });

  test.skipIf(!hasZstd)('every frame of zstd is read', async () => {
    expect(await outcome(Buffer.concat([zstd(rows), zstd(''), zstd(rows)]))).toBe(rows + rows);
  });

  test('what cannot be read is refused by name', async () => {
    expect(await outcome('<a/>', 'text/html')).toBe('415 unsupported_media_type');
    expect(await outcome('hello', UNTYPED)).toBe('415 unknown_format');
    expect(await outcome(' \n')).toBe('400 empty_body');
    expect(await outcome(inWindows1252('a,b\n€,1\n'), 'text/csv')).toBe('400 invalid_text');
    const cutCharacter = Uint8Array.of(0x22, 0x81, 0x22);
    expect(await outcome(cutCharacter, 'text/json; charset=shift_jis')).toBe('400 invalid_text');
  });
});
