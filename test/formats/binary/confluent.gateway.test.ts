import { readFileSync } from 'node:fs';
import { create, type DescMessage } from '@bufbuild/protobuf';
import { timestampFromMs } from '@bufbuild/protobuf/wkt';
import {
  AvroSerializer,
  JsonSerializer,
  ProtobufSerializer,
  SchemaRegistryClient,
  SerdeType,
} from '@confluentinc/schemaregistry';
import { SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { linkProtobuf } from '../../../src/formats/protobuf/schema/link.ts';
import { corpusPath, hasCorpus } from '../../support/corpus.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../../support/gateway.ts';
import { createKey } from '../../support/keys.ts';
import { registerSchema } from '../../support/registry.ts';
import { avscType } from './arbitraries.ts';
import { fileOf } from './containers.ts';
import { canonical, fromHex, protoSchema, record } from './support.ts';

const WIRE = { 'content-type': 'application/vnd.confluent.wire' };
const UNTYPED = { 'content-type': 'application/octet-stream' };

let gateway: Gateway;
let client: SchemaRegistryClient;

beforeAll(async () => {
  gateway = await startGateway();
  client = new SchemaRegistryClient({
    baseURLs: [`${gateway.url}/registry`],
    basicAuthCredentials: { credentialsSource: 'USER_INFO', userInfo: `key:${ADMIN_KEY}` },
  });
});
afterAll(() => gateway.stop());

const canonicalized = async (body: Uint8Array, headers: Record<string, string> = WIRE) =>
  (await gateway.fetch('/canonicalize', { method: 'POST', body, headers })).text();

const framed = (id: number, hex: string) =>
  fromHex(`00 ${id.toString(16).padStart(8, '0')} ${hex}`);

const order = { id: 7, note: 'café "é"', price: 4.35, tags: ['a'], paid: false };
const orderAvro = record('Order', {
  id: 'long',
  note: ['null', 'string'],
  price: 'float',
  tags: { type: 'array', items: 'string' },
  paid: 'boolean',
});
const orderProto =
  'message Order { int64 id = 1; string note = 2; float price = 3; repeated string tags = 4; bool paid = 5; }';

async function serializeProto(topic: string, type: DescMessage, value: object) {
  const serializer = new ProtobufSerializer(client, SerdeType.VALUE, { autoRegisterSchemas: true });
  serializer.registry.add(type);
  return serializer.serialize(topic, create(type, value));
}

test("one value has one digest from each of Confluent's serializers, and as JSON", async () => {
  await registerSchema(gateway, 'a-value', orderAvro, { schemaType: 'AVRO' });
  await registerSchema(gateway, 'j-value', { type: 'object', required: ['id'] });
  const latest = { useLatestVersion: true };
  const [Order] = linkProtobuf(protoSchema(orderProto)).file.messages;
  const bodies = [
    await new AvroSerializer(client, SerdeType.VALUE, latest).serialize('a', order),
    await new JsonSerializer(client, SerdeType.VALUE, latest).serialize('j', order),
    await serializeProto('p', Order as DescMessage, { ...order, id: 7n }),
  ];
  const first = await gateway.ingest('shop/mixed', 'one', JSON.stringify(order));
  for (const body of bodies) {
    expect(await canonicalized(body)).toBe(canonical(JSON.stringify(order)));
    const again = await gateway.ingest('shop/mixed', 'one', body, UNTYPED);
    expect(again.body).toMatchObject({ status: 'already_exists', digest: first.body.digest });
  }
});

test("a nested Protobuf message with imports passes its stream's contract", async () => {
  const references = [
    { name: 'id.proto', text: 'syntax = "proto3"; package shop; message Id { uint64 n = 1; }' },
  ];
  const { file } = linkProtobuf(
    protoSchema(
      `package shop; import "id.proto"; import "google/protobuf/timestamp.proto";
      message Cart { string at = 1; } message Events { map<string, Id> seen = 1;
      message Paid { Id id = 1; google.protobuf.Timestamp at = 2; } }`,
      references
    )
  );
  const Paid = file.messages[1]?.nestedMessages[0] as DescMessage;
  const body = await serializeProto('shop.events', Paid, {
    id: { n: 2n ** 64n - 1n },
    at: timestampFromMs(1500),
  });
  const { status, body: receipt } = await gateway.ingest('shop/events', 'e1', body, WIRE);
  expect(status).toBe(201);
  expect(await (await gateway.fetch(`/objects/${receipt.path}`)).text()).toBe(
    canonical('{"id":{"n":18446744073709551615},"at":"1970-01-01T00:00:01.500Z"}')
  );
  expect((await gateway.ingest('shop/events', 'e2', '{"at":5}')).body.code).toBe(
    'contract_violation'
  );
});

test("KafkaJS's Avro and Protobuf messages land", async () => {
  const kafkajs = new SchemaRegistry({
    host: `${gateway.url}/registry`,
    auth: { username: 'key', password: ADMIN_KEY },
  });
  const schemas = [
    { type: SchemaType.AVRO, schema: JSON.stringify({ ...orderAvro, namespace: 'k' }) },
    { type: SchemaType.PROTOBUF, schema: protoSchema(orderProto).text },
  ] as const;
  for (const schema of schemas) {
    const { id } = await kafkajs.register(schema, { subject: `kafkajs-${schema.type}` });
    expect(await canonicalized(await kafkajs.encode(id, order))).toBe(
      canonical(JSON.stringify(order))
    );
  }
});

test('a GUID names a schema as its id does', async () => {
  const { guid } = await registerSchema(gateway, 'guid', '"long"', { schemaType: 'AVRO' });
  const body = fromHex(`01 ${guid.replaceAll('-', '')} feffffffffffffffff01`);
  expect(await canonicalized(body)).toBe('9223372036854775807\n');
});

test("a message of plain bytes, as Confluent's serializer writes it", async () => {
  await registerSchema(gateway, 'raw-value', '"bytes"', { schemaType: 'AVRO' });
  const serializer = new AvroSerializer(client, SerdeType.VALUE, { useLatestVersion: true });
  expect(await canonicalized(await serializer.serialize('raw', Buffer.from('abc')))).toBe(
    '"YWJj"\n'
  );
});

test('refused messages are named, and kept byte for byte', async () => {
  const json = await registerSchema(gateway, 'strict', { type: 'object', required: ['n'] });
  const proto = await registerSchema(gateway, 'empty', 'syntax = "proto3"; message M {}', {
    schemaType: 'PROTOBUF',
  });
  const cases = [
    [fromHex('0200000001'), 400, 'invalid_wire_format'],
    [fromHex('000000'), 400, 'invalid_wire_format'],
    [framed(99_999, '00'), 422, 'unknown_schema'],
    [framed(json.id, '7b7d'), 422, 'contract_violation'],
    [framed(proto.id, '00 0801'), 422, 'unknown_field'],
  ] as const;
  for (const [index, [bytes, status, code]] of cases.entries()) {
    const answer = await gateway.ingest('shop/bad', `bad-${index}`, bytes, WIRE);
    expect([answer.status, answer.body.code]).toEqual([status, code]);
    const kept = await gateway.fetch(`/objects/${answer.body.quarantine}`);
    expect(Buffer.from(await kept.arrayBuffer())).toEqual(bytes);
  }
});

test("a key cannot learn another stream's schema by naming it in a message", async () => {
  const { headers } = await createKey(gateway, ['mine/*'], ['admin']);
  const sent = async (subject: string) => {
    const field = subject.replace(/\W.*/, '_field');
    await registerSchema(gateway, subject, record('Row', { [field]: 'int' }), {
      schemaType: 'AVRO',
    });
    const { id } = await client.getLatestSchemaMetadata(subject);
    const init = { method: 'POST', body: framed(id, '02'), headers: { ...WIRE, ...headers } };
    const shown = await gateway.fetch('/canonicalize', init);
    const { status } = await gateway.ingest('mine/rows', subject, init.body, init.headers);
    return [shown.status, (await shown.text()).includes(field), status];
  };
  expect(await sent('mine.other-value')).toEqual([200, true, 201]);
  expect(await sent('topic-value')).toEqual([403, false, 403]);
  expect(await sent('theirs.rows-value')).toEqual([403, false, 403]);
  const replayed = async (as = {}) =>
    (await gateway.json('POST', '/quarantine/replay', { stream: 'mine/rows' }, as)).body.items;
  expect(await replayed(headers)).toMatchObject(
    Array(2).fill({ status: 'refused', code: 'forbidden' })
  );
  expect(await replayed()).toMatchObject(Array(2).fill({ status: 'created' }));
});

test.each(['null', 'deflate', 'snappy'] as const)(
  'a %s file lands but for its bad record',
  async (codec) => {
    const schema = record('Reading', { value: 'double' });
    const records = [1.5, Number.NaN, 3].map((value) => avscType(schema).toBuffer({ value }));
    const { status, body } = await gateway.ingest(
      'lab/readings',
      codec,
      fileOf(schema, records, codec),
      UNTYPED
    );
    expect([status, body.accepted, body.rejected]).toMatchObject([
      201,
      2,
      [{ line: 2, code: 'non_finite_number' }],
    ]);
    const stored = await gateway.fetch(`/objects/${body.path}`);
    expect(await stored.text()).toBe('{"value":1.5}\n{"value":3}\n');
  }
);

test.skipIf(!hasCorpus)("Apache's zstandard file reads as its JSON does", async () => {
  const read = (name: string) => readFileSync(corpusPath('avro', name));
  const json = await canonicalized(read('weather.json'), {
    'content-type': 'application/x-ndjson',
  });
  expect(json.split('\n')).toHaveLength(6);
  expect(await canonicalized(read('weather-zstd.avro'), UNTYPED)).toBe(json);
});
