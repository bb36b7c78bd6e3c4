// Every format in every compression, by every way in, through a mapping, a sensitive field and a
// contract. A request and PUT /files take every pair. The other ways lead to one of those two, and
// take every format and every compression once. With MATRIX=all they take every pair too.

import { createHmac } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import avsc from 'avsc';
import { parquetWriteBuffer } from 'hyparquet-writer';
import pMap from 'p-map';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { canonicalize } from '../../src/canonical/index.ts';
import { hasProgram, zip, zstd } from '../formats/archives.ts';
import { fileOf } from '../formats/binary/containers.ts';
import { workbookOf, XLSX } from '../formats/xlsx/workbooks.ts';
import { ended } from '../support/batches.ts';
import type { Gateway } from '../support/gateway.ts';
import { textIn } from '../support/lake.ts';
import { runIn } from '../support/pulls.ts';
import { FTP_PASSWORD, hasFtpServer, startFtpServer } from '../support/pulls-ftp.ts';
import { registerSchema } from '../support/registry.ts';
import {
  batchesOf,
  eventually,
  minutesOn,
  putBlob,
  sha256,
  startSigningGateway,
} from '../uploads/support.ts';

const SENT = [
  { Artikel: ' €-1 ', Menge: '3', card: '4111', note: 'a' },
  { Artikel: '00420', Menge: '9007199254740993', card: '5500', note: 'b' },
];
const ROWS = '{"qty":3,"sku":"€-1"}\n{"qty":9007199254740993,"sku":"00420"}\n';
const DOCUMENT = canonicalize(`[${ROWS.trim().replace('\n', ',')}]`);

const SETTINGS = {
  xml: { records: '/Orders/Order', lists: [] },
  mapping: {
    requests: true,
    others: 'drop',
    fields: {
      sku: { from: 'Artikel', trim: true },
      qty: { from: 'Menge', type: 'integer' },
      card: 'card',
    },
  },
  sensitive: { secret: 'PII', drop: ['/card'] },
  contract: { file: 'order.json' },
};
const ORDER = {
  required: ['sku', 'qty'],
  maxProperties: 2,
  properties: { sku: { type: 'string' } },
};
const CONTRACT = { ...ORDER, items: ORDER };

const fields = Object.keys(SENT[0]).map((name) => ({ name, type: 'string' }));
const ROW = { type: 'record', name: 'Row', fields };
const MESSAGE = { type: 'array', items: ROW };
const avro = (schema: object, value: unknown) =>
  avsc.Type.forSchema(schema as never).toBuffer(value);
const table = (delimiter: string) =>
  [Object.keys(SENT[0]), ...SENT.map(Object.values)]
    .map((row) => `${row.join(delimiter)}\n`)
    .join('');

const elementsOf = (row: object) =>
  Object.entries(row)
    .map(([name, text]) => `<${name}>${text}</${name}>`)
    .join('');

const FORMATS: Record<string, { type: string; body: string | Buffer; isDocument?: boolean }> = {
  json: { type: 'application/json', body: JSON.stringify(SENT, null, 1), isDocument: true },
  json5: {
    type: 'application/json5',
    body: `// orders\n${JSON.stringify(SENT)}`,
    isDocument: true,
  },
  yaml: {
    type: 'application/yaml',
    body: SENT.map((row) => `- ${JSON.stringify(row)}\n`).join(''),
    isDocument: true,
  },
  confluent: {
    type: 'application/vnd.confluent.wire',
    body: Buffer.concat([Buffer.of(0, 0, 0, 0, 1), avro(MESSAGE, SENT)]),
    isDocument: true,
  },
  ndjson: { type: 'application/x-ndjson', body: SENT.map((row) => JSON.stringify(row)).join('\n') },
  csv: { type: 'text/csv', body: table(',') },
  tsv: { type: 'text/tab-separated-values', body: table('\t') },
  xlsx: {
    type: XLSX,
    body: await workbookOf([Object.keys(SENT[0]), ...SENT.map(Object.values)]),
  },
  xml: {
    type: 'application/xml',
    body: `<Orders>${SENT.map((row) => `<Order>${elementsOf(row)}</Order>`).join('')}</Orders>`,
  },
  parquet: {
    type: 'application/vnd.apache.parquet',
    body: Buffer.from(
      parquetWriteBuffer({
        columnData: fields.map(({ name }) => ({
          name,
          data: SENT.map((row) => row[name as 'card']),
        })),
      })
    ),
  },
  avro: {
    type: 'application/avro',
    body: fileOf(
      ROW,
      SENT.map((row) => avro(ROW, row)),
      'deflate',
      1
    ),
  },
};

interface Packing {
  pack(body: Buffer, name: string): Buffer;
  suffix: string;
  /** For those that no first bytes tell. */
  coding?: string;
}

const COMPRESSIONS: Record<string, Packing> = {
  none: { pack: (body) => body, suffix: '' },
  gzip: { pack: (body) => gzipSync(body), suffix: '.gz' },
  zip: { pack: (body, name) => zip({ [name]: body }), suffix: '.zip' },
  zstd: {
    pack: (body) => Buffer.concat([zstd(body.subarray(0, 9)), zstd(body.subarray(9))]),
    suffix: '.zst',
  },
  deflate: { pack: (body) => deflateSync(body), suffix: '.deflate' },
  'bare deflate': { pack: (body) => deflateRawSync(body), suffix: '.deflate', coding: 'deflate' },
  brotli: { pack: (body) => brotliCompressSync(body), suffix: '.br', coding: 'br' },
  'zstd in zip in gzip': {
    pack: (body, name) => gzipSync(zip({ [name]: body }, { method: 93 })),
    suffix: '.zip.gz',
  },
};

interface Cell {
  label: string;
  /** Of its stream, and of its pull. */
  type: string;
  stream: string;
  name: string;
  body: Buffer;
  headers: Record<string, string>;
  format: string;
}

/** With a `shift`, one diagonal of the matrix. */
function cellsOf(way: string, shift?: number): Cell[] {
  return Object.entries(FORMATS).flatMap(([format, { type: contentType, body }], row) =>
    Object.entries(COMPRESSIONS).flatMap(([compression, { pack, suffix, coding }], column, all) => {
      const isTaken = shift === undefined || (row + shift) % all.length === column;
      if (!isTaken && process.env.MATRIX !== 'all') return [];
      const [type, name] = [`${way}-${row}-${column}`, `orders.${format}`];
      return {
        ...{ label: `${format}, ${compression}`, type, stream: `shop/${type}`, format },
        name: name + suffix,
        body: pack(Buffer.from(body), name),
        headers: { 'content-type': contentType, ...(coding && { 'content-encoding': coding }) },
      };
    })
  );
}

describe.skipIf(!hasProgram('zstd') || !hasFtpServer)('the same rows and digests come by', () => {
  const env = { PII: 'a-long-secret-0123456789', HOOK: 'hook-secret-0123456789', FTP_PASSWORD };
  let gateway: Gateway;
  let ftp: Awaited<ReturnType<typeof startFtpServer>>;
  let [fetched, polled]: Cell[][] = [];
  const api = createServer(({ url }, response) =>
    response.end(fetched.find(({ type }) => url?.startsWith(`/${type}/`))?.body)
  );

  beforeAll(async () => {
    [fetched, polled] = [cellsOf('api', 3), cellsOf('ftp', 6)];
    ftp = await startFtpServer('none');
    await new Promise<void>((resolve) => api.listen(0, '127.0.0.1', resolve));
    const origin = `http://127.0.0.1:${(api.address() as AddressInfo).port}`;
    const auth = { type: 'basic', username: 'partner', secret: 'FTP_PASSWORD' };
    const pulls = Object.fromEntries([
      ...fetched.map(({ type, stream, name }) => [
        type,
        { stream, auth, url: `${origin}/${type}/${name}` },
      ]),
      ...polled.map(({ type, stream }) => [
        type,
        { stream, auth, url: `ftp://127.0.0.1:${ftp.port}/${type}`, stableSeconds: 0.01 },
      ]),
    ]);
    const webhook = {
      secrets: ['HOOK'],
      signature: { header: 'X-Signature' },
      id: { header: 'X-Id' },
      type: { header: 'X-Type' },
    };
    gateway = await startSigningGateway({
      config: { streams: { 'shop/*': SETTINGS }, sources: { shop: { webhook } }, pulls },
      files: { 'order.json': JSON.stringify(CONTRACT) },
      env,
    });
  });

  afterAll(async () => {
    api.close().closeAllConnections();
    ftp?.stop();
    await gateway?.stop();
  });

  /** `send` gives the path of what has landed. */
  async function check(cells: Cell[], send: (cell: Cell) => Promise<string>, isRequest = false) {
    for (const { format, type } of cells) {
      // A message may name only a schema of its own stream.
      if (format === 'confluent')
        await registerSchema(gateway, `shop.${type}-key`, MESSAGE, { schemaType: 'AVRO' });
    }
    const landed = async (cell: Cell) => {
      const path = await send(cell);
      const text = await textIn(gateway.lake, path);
      const value = path.endsWith('.yaml') ? yamlAsJson(text) : text;
      return [cell.label, value, (await gateway.lake.head(path))?.metadata.digest];
    };
    // A request keeps an array as one document, and a file has a record for each item.
    const expected = cells.map(({ label, format }) => {
      const value =
        isRequest && FORMATS[format].isDocument ? Buffer.from(DOCUMENT).toString() : ROWS;
      return [label, value, `sha256:${sha256(value)}`];
    });
    expect(await pMap(cells, landed, { concurrency: 8 })).toEqual(expected);
  }

  const yamlAsJson = (yaml: string) => {
    const items = parseYaml(yaml, { intAsBigInt: true }).map(({ qty, ...rest }) =>
      JSON.stringify(rest).replace('{', `{"qty":${qty},`)
    );
    return Buffer.from(canonicalize(`[${items}]`)).toString();
  };

  const partOf = async (id: string) => {
    const { error, outputs } = await ended(gateway.lake, id);
    expect({ error, parts: outputs.length }).toEqual({ parts: 1 });
    return outputs[0];
  };

  const pulled = async ({ type }: Cell) => {
    const { error, batches } = await runIn(gateway, type);
    expect(error).toBeUndefined();
    return partOf(batches[0]);
  };

  test('a request', () =>
    check(
      cellsOf('request'),
      async ({ stream, body, headers }) =>
        (await gateway.ingest(stream, 'a', body, headers)).body.path,
      true
    ));

  test('a webhook', () =>
    check(
      cellsOf('webhook', 2),
      async ({ type, body, headers }) => {
        const signature = createHmac('sha256', env.HOOK).update(body).digest('hex');
        const signed = { ...headers, 'x-signature': signature, 'x-id': 'a', 'x-type': type };
        const answer = await gateway.fetch('/webhooks/shop', {
          method: 'POST',
          body,
          headers: signed,
        });
        return ((await answer.json()) as { path: string }).path;
      },
      true
    ));

  test('a replay from quarantine', () =>
    check(
      cellsOf('replay', 5),
      async ({ stream, body, headers }) => {
        const refused = await gateway.ingest(stream, 'a', body, {
          ...headers,
          'x-contract-version': '9',
        });
        expect(refused.body.code).toBe('unknown_contract_version');
        return (await gateway.json('POST', '/quarantine/replay', { stream })).body.items[0].path;
      },
      true
    ));

  test('PUT /files, which names no format or compression but in its headers', () =>
    check(cellsOf('put'), async ({ stream, body, headers }) => {
      const answer = await gateway.fetch(`/files/${stream}/orders`, {
        method: 'PUT',
        body,
        headers,
      });
      return partOf(((await answer.json()) as { batch: string }).batch);
    }));

  test('a direct upload', () =>
    check(cellsOf('upload', 1), async ({ stream, name, body }) => {
      const { url, batch } = (await gateway.json('POST', `/uploads/${stream}`, { name })).body;
      await putBlob(url, body);
      await gateway.json('POST', `/uploads/${stream}/${batch}/complete`);
      return partOf(batch);
    }));

  test('a drop folder', async () => {
    const cells = cellsOf('drop', 4);
    let dropping: Promise<unknown> | undefined;
    const dropAll = async () => {
      for (const { stream, name, body } of cells) {
        await putBlob(gateway.sasUrl.replace('?', `/landing/_drop/${stream}/${name}?`), body);
      }
      await gateway.tick(minutesOn(2));
    };
    await check(cells, async ({ stream }) => {
      dropping ??= dropAll();
      await dropping;
      await eventually(async () => expect(await batchesOf(gateway, stream)).toHaveLength(1));
      return partOf((await batchesOf(gateway, stream))[0]);
    });
  });

  test('an API pull', () => check(fetched, pulled));

  test('an FTP pull', () =>
    check(polled, (cell) => {
      mkdirSync(join(ftp.folder, cell.type));
      writeFileSync(join(ftp.folder, cell.type, cell.name), cell.body);
      return pulled(cell);
    }));
});
