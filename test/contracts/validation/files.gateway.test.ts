import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../../support/gateway.ts';

const files = {
  'contracts/shop/orders.yaml': [
    'required: [id]',
    'properties:',
    '  id: { maximum: 9007199254740992 }',
    '  qty: { $ref: "../common.json#/definitions/qty" }',
    '  sku: { pattern: "^(?!x)(a+)+$" }',
  ].join('\n'),
  'contracts/shop/returns.yaml': 'properties: { qty: { $ref: "common.json#/definitions/qty" } }',
  'contracts/common.json': '{"definitions":{"qty":{"type":"integer","minimum":1}}}',
};
const config = {
  streams: {
    'shop/*': { contract: { file: 'contracts/{source}/{type}.yaml' } },
    'lab/orders': { contract: { file: './contracts/shop/orders.yaml', mode: 'observe' } },
  },
};

describe('contracts from files', () => {
  let gateway: Gateway;
  beforeAll(async () => {
    // They need no Worker Loader.
    gateway = await startGateway({ config, files, miniflare: { workerLoaders: {} } });
  });
  afterAll(() => gateway.stop());

  test('let a valid payload land, and its blob records the version', async () => {
    const { status, body } = await gateway.ingest('shop/orders', 'good', '{"id":1,"qty":2}');
    expect([status, body.contract]).toEqual([201, expect.stringMatching(/^[\da-f]{12}$/)]);
    expect((await gateway.lake.read(body.path))?.metadata.contract).toBe(body.contract);
  });

  test('refuse an invalid one with every violation', async () => {
    const payload = `{"id":9007199254740993,"qty":0,"sku":"${'a'.repeat(5000)}!"}`;
    const { status, body } = await gateway.ingest('shop/orders', 'bad', payload);
    expect([status, body.code]).toEqual([422, 'contract_violation']);
    expect(body.violations.map((each) => each.pointer)).toEqual(['/id', '/qty', '/sku']);
    expect(await gateway.lake.read('raw/shop/orders/bad.json')).toBeUndefined();
  });

  test('are chosen by the names of the stream', async () => {
    expect((await gateway.ingest('shop/returns', 'a', '{"qty":0}')).status).toBe(422);
    const { status, body } = await gateway.ingest('shop/other', 'a', '{"qty":0}');
    expect([status, body.contract]).toEqual([201, undefined]);
  });

  test('only report in observe mode', async () => {
    const { status, body } = await gateway.ingest('lab/orders', 'seen', '{}');
    const metadata = (await gateway.lake.read(body.path))?.metadata;
    expect([status, metadata?.contract, metadata?.violates]).toEqual([
      201,
      undefined,
      body.contract,
    ]);
  });

  test('are listed and read by the keys of their streams', async () => {
    const { contract } = (await gateway.ingest('shop/orders', 'listed', '{"id":1}')).body;
    const { items } = (await gateway.json('GET', '/contracts')).body;
    expect(items.map(({ file, streams }) => [file, streams])).toEqual([
      ['./contracts/shop/orders.yaml', [{ stream: 'lab/orders', mode: 'observe' }]],
      ['contracts/shop/orders.yaml', [{ stream: 'shop/orders', mode: 'enforce' }]],
      ['contracts/shop/returns.yaml', [{ stream: 'shop/returns', mode: 'enforce' }]],
    ]);
    const { schema, references } = (await gateway.json('GET', `/contracts/${contract}`)).body;
    expect(schema).toContain('"maximum":9007199254740992');
    expect(references).toMatchObject([{ schema: expect.stringContaining('"minimum":1') }]);

    const wanted = { name: 'returns', rights: ['write'], streams: ['shop/returns'] };
    const key = {
      authorization: `Bearer ${(await gateway.json('POST', '/keys', wanted)).body.key}`,
    };
    expect((await gateway.json('GET', '/contracts', undefined, key)).body.items).toEqual([
      items[2],
    ]);
    expect((await gateway.json('GET', `/contracts/${contract}`, undefined, key)).status).toBe(404);
  });

  test('can be pinned by their hash', async () => {
    const send = (id: string, pin: string) =>
      gateway.ingest('shop/orders', id, '{"id":1}', { 'x-contract-version': pin });
    const { contract } = (await send('p1', 'latest')).body;
    expect((await send('p2', contract)).status).toBe(201);
    expect(await send('p3', '1')).toMatchObject({
      status: 400,
      body: { code: 'unknown_contract_version', detail: expect.stringContaining(contract) },
    });
  });

  test('type the columns of CSV through a reference, and judge each row', async () => {
    const csv = { 'content-type': 'text/csv' };
    const { body } = await gateway.ingest('shop/returns', 'rows', 'qty,note\n3,a\n0,b\n', csv);
    expect(body).toMatchObject({ status: 'created' });
    const landed = await gateway.lake.read(body.path);
    expect(new TextDecoder().decode(landed?.bytes)).toBe('{"note":"a","qty":3}\n');
  });

  test('check 25 MiB', async () => {
    const payload = (qty: number) =>
      JSON.stringify({ id: 1, list: Array(25 * 1024 - 1).fill('a'.repeat(1021)), qty });
    expect((await gateway.ingest('shop/orders', 'large', payload(1))).status).toBe(201);
    expect(await gateway.ingest('shop/orders', 'wrong', payload(0))).toMatchObject({
      status: 422,
      body: { violations: [{ pointer: '/qty' }] },
    });
  });

  test('while a subject in the registry answers 503 without the loader', async () => {
    const withLoader = await startGateway({ sasUrl: gateway.sasUrl });
    const schema = { schemaType: 'JSON', schema: '{}' };
    await withLoader.json('POST', '/registry/subjects/crm.people-value/versions', schema);
    await withLoader.stop();
    const pinned = { 'x-contract-version': '1' };
    expect(await gateway.ingest('crm/people', 'a', '{}', pinned)).toMatchObject({
      status: 503,
      body: { code: 'contract_unavailable', detail: expect.stringContaining('LOADER') },
    });
  });
});
