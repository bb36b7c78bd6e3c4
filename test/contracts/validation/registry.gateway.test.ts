import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../../support/gateway.ts';
import { startProxy } from '../../support/proxy.ts';

const config = {
  streams: {
    'lab/*': { contract: { subject: 'topic-{type}', mode: 'observe' } },
  },
};
const atMost = (maximum: number) => ({ type: 'object', properties: { n: { maximum } } });

describe('contracts from the registry', () => {
  let gateway: Gateway;
  beforeAll(async () => {
    gateway = await startGateway({ config });
  });
  afterAll(() => gateway.stop());

  async function register(subject: string, schema: unknown, schemaType = 'JSON') {
    const text = typeof schema === 'string' ? schema : JSON.stringify(schema);
    const path = `/registry/subjects/${subject}/versions`;
    const answer = await gateway.json('POST', path, { schemaType, schema: text });
    expect(answer.status, JSON.stringify(answer.body)).toBe(200);
    return answer.body.id as number;
  }

  test('are enforced, pinned, and recorded on the blob', async () => {
    await register('shop.orders-value', atMost(1));
    await register('shop.orders-value', atMost(2));
    const send = (id: string, n: number, pin?: string) =>
      gateway.ingest('shop/orders', id, `{"n":${n}}`, pin ? { 'x-contract-version': pin } : {});
    const versionOn = async ({ body }) => (await gateway.lake.read(body.path))?.metadata.contract;

    expect(await versionOn(await send('latest', 2))).toBe('2');
    expect(await versionOn(await send('pinned', 1, '1'))).toBe('1');
    expect(await send('refused', 2, '1')).toMatchObject({
      status: 422,
      body: { violations: [{ pointer: '/n', keyword: 'maximum', message: 'must be at most 1' }] },
    });
    for (const pin of ['3', '0', 'v1']) {
      expect((await send('unknown', 1, pin)).body.code).toBe('unknown_contract_version');
    }
  });

  test('serve many requests at once, from a cold start', async () => {
    await register('shop.burst-value', atMost(19));
    const cold = await startGateway({ sasUrl: gateway.sasUrl });
    const answers = await Promise.all(
      Array.from({ length: 40 }, (_, n) => cold.ingest('shop/burst', `id${n}`, `{"n":${n}}`))
    ).finally(cold.stop);
    expect(answers.map(({ status }) => status)).toEqual(
      answers.map((_, n) => (n < 20 ? 201 : 422))
    );
  });

  test('judge each record of a batch', async () => {
    await register('shop.lines-value', atMost(49_998));
    const lines = Array.from({ length: 50_000 }, (_, n) => `{"n":${n}}`).join('\n');
    const ndjson = { 'content-type': 'application/x-ndjson' };
    const { body } = await gateway.ingest('shop/lines', 'batch', lines, ndjson);
    expect(JSON.stringify(body)).toContain('"line":50000');
  });

  test('answer 503 for a configured subject until it exists, then observe', async () => {
    expect((await gateway.ingest('lab/a', 'x', '{"n":2}')).body.code).toBe('contract_unavailable');
    await register('topic-a', atMost(1));
    const { status, body } = await gateway.ingest('lab/a', 'x', '{"n":2}');
    expect([status, (await gateway.lake.read(body.path))?.metadata.violates]).toEqual([201, '1']);
  });

  test.each([
    ['AVRO', '{"type":"record","name":"A","fields":[{"name":"n","type":"int"}]}'],
    ['PROTOBUF', 'syntax = "proto3"; message A { int32 n = 1; }'],
  ])('may be %s', async (type, schema) => {
    await register(`shop.${type}-value`, schema, type);
    expect((await gateway.ingest(`shop/${type}`, 'a', '{"n":1}')).status).toBe(201);
    expect((await gateway.ingest(`shop/${type}`, 'b', '{"n":"one"}')).status).toBe(422);
  });

  test('check 25 MiB', async () => {
    await register('shop.large-value', atMost(1));
    const payload = (n: number) =>
      JSON.stringify({ list: Array(25 * 1024 - 1).fill('a'.repeat(1021)), n });
    expect((await gateway.ingest('shop/large', 'a', payload(1))).status).toBe(201);
    expect(await gateway.ingest('shop/large', 'b', payload(2))).toMatchObject({
      status: 422,
      body: { violations: [{ pointer: '/n' }] },
    });
  });

  test('check a Confluent message against the schema that it names', async () => {
    const id = await register('elsewhere', atMost(7));
    const send = (n: number) =>
      gateway.ingest(
        'shop/wire',
        `id${n}`,
        Buffer.from([0, 0, 0, 0, id, ...Buffer.from(`{"n":${n}}`)]),
        {
          'content-type': 'application/vnd.confluent.wire',
        }
      );
    expect([(await send(7)).status, (await send(8)).status]).toEqual([201, 422]);
  });

  test('are refused with the reason when they would be judged wrongly', async () => {
    const schema = { schemaType: 'JSON', schema: '{"pattern":"(a)\\\\1"}' };
    expect(await gateway.json('POST', '/registry/subjects/bad/versions', schema)).toMatchObject({
      status: 422,
      body: { message: expect.stringContaining('backreference') },
    });
  });

  test('answer 503 while the log cannot be read, then come into force within seconds', async () => {
    const proxy = await startProxy(gateway.sasUrl);
    const other = await startGateway({ sasUrl: proxy.sasUrl });
    try {
      proxy.fault = ({ method }) => (method === 'PUT' ? undefined : { status: 403, code: 'No' });
      expect((await other.ingest('shop/late', 'a', '{"n":2}')).status).toBe(503);
      expect(await gateway.lake.read('raw/shop/late/a.json')).toBeUndefined();

      proxy.fault = () => undefined;
      expect((await other.ingest('shop/late', 'a', '{"n":2}')).status).toBe(201);
      await register('shop.late-value', atMost(1));
      const status = async () =>
        (await other.ingest('shop/late', crypto.randomUUID(), '{"n":2}')).status;
      await expect.poll(status, { timeout: 15_000, interval: 250 }).toBe(422);
    } finally {
      await other.stop();
      proxy.stop();
    }
  });
});
